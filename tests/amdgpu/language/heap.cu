#include "feature.h"

// One file allocates from the device's heap and the other frees.
namespace heap {
__device__ unsigned* boxed(unsigned value);

#ifdef CALLEES
__device__ unsigned* boxed(unsigned value) {
  auto* box = static_cast<unsigned*>(malloc(sizeof value));
  if (box) *box = value;
  return box;
}
#else
__global__ void run(unsigned* out) {
  unsigned* box = boxed(threadIdx.x + 1);
  out[threadIdx.x] = box ? *box : 0;
  free(box);
}

void check() {
  expect_kernel([](unsigned i) { return i + 1; }, run);
}
#endif
}  // namespace heap
