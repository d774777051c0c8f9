#include <cassert>

#include "feature.h"

// Both files assert, so both bring the headers' handler.
namespace assertion {
__device__ unsigned halve(unsigned x);

#ifdef CALLEES
__device__ unsigned halve(unsigned x) {
  assert(x % 2 == 0);
  return x / 2;
}
#else
__global__ void run(unsigned* out, unsigned step) {
  assert(out != nullptr);
  out[threadIdx.x] = halve(threadIdx.x * step);
}

void check() {
  expect_kernel([](unsigned i) { return i * 2; }, run, 4);
}
#endif
}  // namespace assertion
