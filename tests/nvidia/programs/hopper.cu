// Kernels that need whole-program code, for a library that also has relocatable code.
#include <cstdio>

static __device__ int launches;

template <int kStep>
static __global__ void __launch_bounds__(256, 1) specialised(float* out) {
  extern __shared__ float ring[];
  __shared__ float staged[128];
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    staged[threadIdx.x] = threadIdx.x * kStep;
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    ring[threadIdx.x - 128] = 12 / (out[1] + 4);
  }
  __syncthreads();
  if (threadIdx.x == 0) out[0] = staged[5] + ring[100] + ++launches;
}

void NAME(float* out) {
  specialised<STEP><<<1, 256, 128 * sizeof(float)>>>(out);
  int count = 0;
  cudaMemcpyFromSymbol(&count, launches, sizeof count);
  std::printf("%g %d\n", out[0], count);
}
