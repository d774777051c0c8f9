#pragma once

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual unsigned area() const = 0;
};

__device__ Shape* make_square(unsigned side);
__device__ unsigned square(unsigned side);
