#include "common.h"
__global__ void calls_heavy(unsigned* out, unsigned rounds) {
  out[threadIdx.x] = heavy(threadIdx.x, rounds);
}
__global__ void calls_light(unsigned* out) { out[threadIdx.x] = light(threadIdx.x); }

int main() {
  expect(
      "heavy", 64, [](unsigned* out) { calls_heavy<<<1, 64>>>(out, 2); },
      [](unsigned i) { return mix(i, 2); });
  expect(
      "light", 64, [](unsigned* out) { calls_light<<<1, 64>>>(out); },
      [](unsigned i) { return i + 1; });
}
