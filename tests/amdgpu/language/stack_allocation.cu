#include "feature.h"

// A callee allocates on the stack, and keeps that memory across a call of its own.
namespace stack_allocation {
__device__ unsigned sum(unsigned seed, unsigned count);
__device__ void fill(unsigned* words, unsigned seed, unsigned count);

#ifdef CALLEES
__device__ unsigned sum(unsigned seed, unsigned count) {
  if (count == 0) return 0;
  // clang 19 takes only a constant size.
  const unsigned capacity = __clang_major__ < 20 ? 32 : count;
  auto* words = static_cast<unsigned*>(__builtin_alloca(capacity * sizeof(unsigned)));
  fill(words, seed, count);
  unsigned total = 0;
  for (unsigned i = 0; i < count; ++i) total += words[i];
  return total;
}
#else
__device__ void fill(unsigned* words, unsigned seed, unsigned count) {
  volatile unsigned frame[32];
  for (unsigned i = 0; i < count; ++i) words[i] = seed + i;
  for (volatile unsigned& word : frame) word = 0;
}
__global__ void run(unsigned* out, unsigned count) { out[threadIdx.x] = sum(threadIdx.x, count); }

void check() {
  CHECK(hipDeviceSetLimit(hipLimitStackSize, 16384));
  expect_kernel([](unsigned i) { return 10 * i + 45; }, run, 10);
}
#endif
}  // namespace stack_allocation
