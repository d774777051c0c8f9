#include "feature.h"

// Only the callee prints.
namespace printing {
__device__ void report(unsigned value);

#ifdef CALLEES
__device__ void report(unsigned value) { printf("the %s is %u\n", "answer", value); }
#else
__global__ void run(unsigned value) { report(value); }

void check() {
  run<<<1, 1>>>(42);
  CHECK(hipDeviceSynchronize());
}
#endif
}  // namespace printing
