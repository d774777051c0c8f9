#include "common.h"

__device__ __attribute__((noinline)) void ncclDevFunc_Reverse() {
  scratch[threadIdx.x] = work.input[threadIdx.x];
  __syncthreads();
  work.output[threadIdx.x] = scratch[blockDim.x - 1 - threadIdx.x];
}

__launch_bounds__(kMaxThreads, 1) __global__ void ncclDevKernel_Reverse_Specialized() {
  ncclDevFunc_Reverse();
}
