// Kernels that each run into a different limit. Prints, for each and for some launches:
// symbol, block size, dynamic shared memory, and the blocks that the CUDA runtime says fit.
#include <cstdio>

template <int Values, int SharedWords, int Barrier>
__device__ void work(volatile float* data) {
  float values[Values];
#pragma unroll
  for (int i = 0; i < Values; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < Values; ++i) data[i] = values[i] * values[Values - 1 - i];
  if constexpr (SharedWords > 0) {
    __shared__ float tile[SharedWords];
    tile[threadIdx.x % SharedWords] = data[0];
    asm volatile("bar.sync %0;" ::"n"(Barrier) : "memory");
    data[1] = tile[blockIdx.x % SharedWords];
  }
}

__device__ __noinline__ void callee(float* data) { work<70, 3000, 0>(data); }

extern "C" {
__global__ void light(float* data) { work<1, 0, 0>(data); }
__global__ void registers_low(float* data) { work<36, 0, 0>(data); }
__global__ void registers_middle(float* data) { work<90, 0, 0>(data); }
__global__ void registers_high(float* data) { work<190, 0, 0>(data); }
__global__ void shared_small(float* data) { work<1, 1570, 0>(data); }
__global__ void shared_large(float* data) { work<1, 11400, 0>(data); }
__global__ void barriers(float* data) { work<1, 1, 5>(data); }
__global__ void calls(float* data) { callee(data); }
}

#define KERNEL(name) {#name, name}

int main() {
  const struct {
    const char* name;
    void (*function)(float*);
  } kernels[] = {KERNEL(light),          KERNEL(registers_low), KERNEL(registers_middle),
                 KERNEL(registers_high), KERNEL(shared_small),  KERNEL(shared_large),
                 KERNEL(barriers),       KERNEL(calls)};
  for (const auto& kernel : kernels) {
    for (const int threads : {32, 64, 96, 200, 256, 640, 1024}) {
      for (const int dynamic : {0, 100, 3000}) {
        int blocks = 0;
        const cudaError_t status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, kernel.function, threads, dynamic);
        if (status != cudaSuccess) return std::printf("FAIL %s\n", cudaGetErrorString(status));
        std::printf("%s %d %d %d\n", kernel.name, threads, dynamic, blocks);
      }
    }
  }
}
