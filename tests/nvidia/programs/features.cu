// Each thing that needs registering with the CUDA runtime.
#include "../../cases/gpu.h"

#ifndef __CUDA_ARCH__
// The first external symbol, from which nvcc makes the module id, differs between the passes.
int only_on_the_host = 1;
#endif

__device__ unsigned twice(unsigned x);
__managed__ unsigned managed = 3;
static __device__ unsigned hidden;
__constant__ unsigned constant;

static __global__ void use_variables(unsigned* out) {
  out[threadIdx.x] = twice(threadIdx.x) + hidden + constant + managed;
}

namespace {
__global__ void greet() {
  printf("hello from the device\n");
  managed = 9;
}
}  // namespace

template <unsigned kValue>
__global__ void child(unsigned* out) {
  out[threadIdx.x] = kValue + twice(threadIdx.x);
}

__global__ void parent(unsigned* out) { child<7><<<1, 32>>>(out); }

void run_features() {
  const unsigned hundred = 100;
  const unsigned thousand = 1000;
  CHECK(cudaMemcpyToSymbol(hidden, &hundred, sizeof hundred));
  CHECK(cudaMemcpyToSymbol(constant, &thousand, sizeof thousand));
  managed += 2;
  expect(
      "variables", 32, [](unsigned* out) { use_variables<<<1, 32>>>(out); },
      [](unsigned i) { return 2 * i + 1105; });
  greet<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
  std::printf("managed %u\n", managed);
  expect(
      "device-side launch", 32, [](unsigned* out) { parent<<<1, 1>>>(out); },
      [](unsigned i) { return 7 + 2 * i; });
}
