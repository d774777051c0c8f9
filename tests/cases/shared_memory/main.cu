#include "common.h"
__shared__ Work work;

__global__ void dispatch(unsigned* out, int which) {
  static unsigned (*const table[])() = {reverse, rotate};
  work.value[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = table[which]();
}

__global__ void plain(unsigned* out) { out[threadIdx.x] = threadIdx.x; }

int main() {
  const auto reversed = [](unsigned i) { return (kThreads - 1 - i) * 3; };
  expect("reverse", kThreads, [](unsigned* out) { dispatch<<<1, kThreads>>>(out, 0); }, reversed);
  expect(
      "rotate", kThreads, [](unsigned* out) { dispatch<<<1, kThreads>>>(out, 1); },
      [&](unsigned i) { return (i + 1) % kThreads + 7 + reversed(i); });
  expect(
      "plain", kThreads, [](unsigned* out) { plain<<<1, kThreads>>>(out); },
      [](unsigned i) { return i; });
}
