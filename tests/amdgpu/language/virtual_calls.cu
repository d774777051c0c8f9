#include "feature.h"

// One kernel makes objects, and another calls them without seeing their classes.
namespace virtual_calls {
struct Shape {
  __device__ virtual unsigned area(unsigned side) const = 0;
};
__device__ Shape* make(void* place, bool square);

#ifdef CALLEES
struct Square : Shape {
  __device__ unsigned area(unsigned side) const override { return side * side; }
};
struct Strip : Shape {
  __device__ unsigned area(unsigned side) const override {
    volatile unsigned rows[100];
    rows[side] = side;
    return rows[side] * 2;
  }
};
__device__ Shape* make(void* place, bool square) {
  if (square) return new (place) Square;
  return new (place) Strip;
}
#else
__device__ void* storage[kThreads];
__device__ Shape* shapes[kThreads];

__global__ void construct() { shapes[threadIdx.x] = make(&storage[threadIdx.x], threadIdx.x % 2); }
__global__ void run(unsigned* out) { out[threadIdx.x] = shapes[threadIdx.x]->area(threadIdx.x); }

void check() {
  construct<<<1, kThreads>>>();
  expect_kernel([](unsigned i) { return i * (i % 2 ? i : 2); }, run);
}
#endif
}  // namespace virtual_calls
