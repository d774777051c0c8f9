#include "feature.h"

// Both files instantiate one kernel, and one inline function with a __shared__ variable.
namespace templates {
template <unsigned kStep>
__global__ void mirror(unsigned* out) {
  __shared__ unsigned staged[kThreads];
  staged[threadIdx.x] = threadIdx.x * kStep;
  __syncthreads();
  out[threadIdx.x] = staged[kThreads - 1 - threadIdx.x];
}
inline unsigned mirrored(unsigned i) { return (kThreads - 1 - i) * 3; }

inline __device__ unsigned& slot() {
  __shared__ unsigned slots[kThreads];
  return slots[threadIdx.x];
}
template <class T>
NOINLINE __device__ T twice(T value) {
  return value + value;
}

__device__ void store(unsigned value);
void launch_from_callees();

#ifdef CALLEES
__device__ void store(unsigned value) { slot() = twice(value); }
void launch_from_callees() { expect_kernel(mirrored, mirror<3>); }
#else
__global__ void run(unsigned* out) {
  slot() = 0;
  store(threadIdx.x);
  out[threadIdx.x] = twice(slot());
}

void check() {
  launch_from_callees();
  expect_kernel(mirrored, mirror<3>);
  expect_kernel([](unsigned i) { return 4 * i; }, run);
}
#endif
}  // namespace templates
