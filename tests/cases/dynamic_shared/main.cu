#include "../gpu.h"
__device__ unsigned exchange(unsigned value);

// Two kernels with different static sizes reach one dynamic array.
template <unsigned kWords>
__global__ void run(unsigned* out) {
  __shared__ unsigned own[kWords];
  for (unsigned i = threadIdx.x; i < kWords; i += 64) own[i] = i;
  const unsigned exchanged = exchange(threadIdx.x);
  out[threadIdx.x] = exchanged + own[kWords - 1 - threadIdx.x];
}

template <unsigned kWords>
void check(const char* name) {
  expect(
      name, 64, [](unsigned* out) { run<kWords><<<1, 64, 64 * sizeof(unsigned)>>>(out); },
      [](unsigned i) { return 63 - i + (i ^ 1) * 100 + kWords - 1 - i; });
}

int main() {
  check<64>("small");
  check<1024>("large");
}
