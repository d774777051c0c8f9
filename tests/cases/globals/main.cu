#include "common.h"
static __device__ unsigned bias;  // Not other.cu's variable of the same name.

void set_own_bias(unsigned value) { CHECK(GPU(MemcpyToSymbol)(bias, &value, sizeof value)); }

__global__ void run(unsigned* out) { out[threadIdx.x] = apply(threadIdx.x) + bias; }

int main() {
  const unsigned three = 3;
  CHECK(GPU(MemcpyToSymbol)(scale, &three, sizeof three));
  set_own_bias(1000);
  set_other_bias(70);
  expect(
      "globals", 64, [](unsigned* out) { run<<<1, 64>>>(out); },
      [](unsigned i) { return i * 3 + 5 + 70 + 1000; });
}
