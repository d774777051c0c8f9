#include "feature.h"

// A call through an alias needs what its target needs; a strong definition beats a weak one.
namespace aliases {
extern "C" __device__ unsigned second_name(unsigned x);
__device__ unsigned replaceable(unsigned x);

#ifdef CALLEES
extern "C" __device__ unsigned first_name(unsigned x) {
  volatile unsigned words[200];
  words[x] = replaceable(x);
  return words[x] + 1;
}
#ifdef __HIP_DEVICE_COMPILE__
extern "C" __device__ unsigned second_name(unsigned) __attribute__((alias("first_name")));
#endif
__attribute__((weak)) __device__ unsigned replaceable(unsigned) { return 0; }
#else
__device__ unsigned replaceable(unsigned x) {
  volatile unsigned words[100];
  words[x] = x * 9;
  return words[x];
}
__global__ void run(unsigned* out) { out[threadIdx.x] = second_name(threadIdx.x); }

void check() {
  expect_kernel([](unsigned i) { return i * 9 + 1; }, run);
}
#endif
}  // namespace aliases
