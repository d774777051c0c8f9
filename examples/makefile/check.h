// Host helpers: inputs, device copies, and the comparison with the CPU.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Both the CUDA runtime and cuBLAS report success as zero.
#define CHECK(call)                                        \
  if (const int status = (call)) {                         \
    fprintf(stderr, "%s failed with %d\n", #call, status); \
    exit(1);                                               \
  }

template <size_t Count>
void fill(float (&values)[Count]) {
  for (float& value : values) value = 2 * drand48() - 1;
}

template <size_t Count>
float* to_device(const float (&values)[Count]) {
  float* copy = nullptr;
  CHECK(cudaMalloc(&copy, sizeof values));
  CHECK(cudaMemcpy(copy, values, sizeof values, cudaMemcpyHostToDevice));
  return copy;
}

// Returns the program's exit status.
template <size_t Count>
int compare(const char* name, const float* on_device, const float (&want)[Count], float tolerance) {
  static float got[Count];
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(got, on_device, sizeof got, cudaMemcpyDeviceToHost));
  for (size_t i = 0; i < Count; ++i) {
    if (fabsf(got[i] - want[i]) <= tolerance) continue;
    printf("FAIL %s[%zu]: got %g, want %g\n", name, i, got[i], want[i]);
    return 1;
  }
  printf("ok %s\n", name);
  return 0;
}
