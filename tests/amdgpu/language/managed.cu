#include "feature.h"

// The host and both files' device code share a __managed__ variable.
namespace managed {
extern __managed__ unsigned step;
__device__ unsigned scaled(unsigned x);

#ifdef CALLEES
__managed__ unsigned step = 4;
__device__ unsigned scaled(unsigned x) { return x * step; }
#else
__global__ void run(unsigned* out) { out[threadIdx.x] = scaled(threadIdx.x) + step; }

void check() {
  expect_kernel([](unsigned i) { return i * 4 + 4; }, run);
  step = 6;
  expect_kernel([](unsigned i) { return i * 6 + 6; }, run);
}
#endif
}  // namespace managed
