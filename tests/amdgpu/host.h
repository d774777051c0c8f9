// Stands in for the host part of hip_runtime.h, as device.h does for the device part.
#pragma once

#include "device.h"

struct dim3 {
  unsigned x, y, z;
};

extern "C" {
int hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                    unsigned long sharedBytes, void* stream);
int hipMalloc(void** memory, unsigned long bytes);
int hipMemcpy(void* to, const void* from, unsigned long bytes, int direction);
int hipMemcpyToSymbol(const void* symbol, const void* from, unsigned long bytes,
                      unsigned long offset, int direction);
int printf(const char* pattern, ...);
}

constexpr int kToDevice = 1;
constexpr int kToHost = 2;

// Runs one thread of the kernel, and prints what it stores.
inline void show(void (*kernel)(unsigned*)) {
  void* out = nullptr;
  void* arguments[] = {&out};
  unsigned result = 0;
  const bool failed = hipMalloc(&out, sizeof result) ||
                      hipLaunchKernel(reinterpret_cast<void*>(kernel), {1, 1, 1}, {1, 1, 1},
                                      arguments, 0, nullptr) ||
                      hipMemcpy(&result, out, sizeof result, kToHost);
  failed ? printf("failed\n") : printf("%u\n", result);
}

inline void assign(const unsigned& variable, unsigned value) {
  if (hipMemcpyToSymbol(&variable, &value, sizeof value, 0, kToDevice)) printf("failed\n");
}
