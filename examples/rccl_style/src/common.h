// In the style of RCCL: every source defines the shared memory, and has a kernel of its own.
#pragma once

#include <hip/hip_runtime.h>

constexpr unsigned kMaxThreads = 256;

struct Work {
  const float* input;
  float* output;
};

__shared__ Work work;
__shared__ float scratch[kMaxThreads];

__device__ void ncclDevFunc_Reverse();
__device__ void ncclDevFunc_Rotate();
