#include "feature.h"

// Two functions of two files call each other.
namespace recursion {
__host__ __device__ unsigned odd(unsigned n);
__host__ __device__ unsigned even(unsigned n);

#ifdef CALLEES
__host__ __device__ unsigned odd(unsigned n) { return n ? (even(n - 1) * 3) ^ n : 1; }
#else
__host__ __device__ unsigned even(unsigned n) { return n ? (odd(n - 1) * 5) ^ n : 2; }
__global__ void run(unsigned* out) { out[threadIdx.x] = even(threadIdx.x % 8); }

void check() {
  CHECK(hipDeviceSetLimit(hipLimitStackSize, 4096));
  expect_kernel([](unsigned i) { return even(i % 8); }, run);
}
#endif
}  // namespace recursion
