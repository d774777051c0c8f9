#include "common.h"
__device__ unsigned (*table[2])(unsigned);

__global__ void fill_table() {
  table[0] = outer;
  table[1] = inner;
}

// Three frames are live at once, two behind a function pointer. No stack limit is raised.
__global__ void dispatch(unsigned* out, int which) {
  const Frame frame(threadIdx.x);
  out[threadIdx.x] = frame.fold(table[which](threadIdx.x + 1), threadIdx.x);
}

unsigned nested(unsigned depth, unsigned seed) {
  return depth == 0 ? seed : Frame(seed).fold(nested(depth - 1, seed + 1), seed);
}

int main() {
  fill_table<<<1, 1>>>();
  expect(
      "three frames", 64, [](unsigned* out) { dispatch<<<1, 64>>>(out, 0); },
      [](unsigned i) { return nested(3, i); });
}
