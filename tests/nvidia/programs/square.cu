#include "toolkit.h"

namespace {
struct Square : Shape {
  __device__ explicit Square(unsigned side) : side(side) {}
  __device__ unsigned area() const override { return square(side); }
  unsigned side;
};
}  // namespace

__device__ Shape* make_square(unsigned side) { return new Square(side); }
__device__ unsigned square(unsigned side) { return side * side; }
