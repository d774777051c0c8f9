// Defines the function NAME, which launches a kernel that calls another library's function.
#include "../../cases/gpu.h"

__device__ unsigned twice(unsigned x);
static __device__ unsigned bias = BIAS;
static __global__ void kernel(unsigned* out) { out[threadIdx.x] = twice(threadIdx.x) + bias; }

void NAME() {
  expect(
      __func__, 32, [](unsigned* out) { kernel<<<1, 32>>>(out); },
      [](unsigned i) { return 2 * i + BIAS; });
}
