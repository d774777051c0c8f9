#include "common.h"

__device__ __attribute__((noinline)) void ncclDevFunc_Rotate() {
  scratch[threadIdx.x] = work.input[threadIdx.x];
  __syncthreads();
  work.output[threadIdx.x] = scratch[(threadIdx.x + 1) % blockDim.x];
}

__launch_bounds__(kMaxThreads, 1) __global__ void ncclDevKernel_Rotate_Specialized() {
  ncclDevFunc_Rotate();
}
