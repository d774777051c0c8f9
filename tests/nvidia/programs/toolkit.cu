// The parts of CUDA C++ whose host and device halves must agree on generated names.
#include <cooperative_groups.h>
#include <thrust/device_ptr.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include "../../cases/gpu.h"
#include "toolkit.h"

__global__ void call_virtually(unsigned* out) {
  const Shape* shape = make_square(threadIdx.x);
  out[threadIdx.x] = shape->area();
  delete shape;
}

__global__ void reverse_across_blocks(unsigned* out) {
  out[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  const unsigned mirrored = out[gridDim.x - 1 - blockIdx.x];
  cooperative_groups::this_grid().sync();
  out[blockIdx.x] = mirrored;
}

void sort_squares(unsigned* out) {
  const thrust::device_ptr<unsigned> first(out);
  thrust::tabulate(first, first + 5000,
                   [] __device__(unsigned i) -> unsigned { return square(4999 - i); });
  thrust::sort(first, first + 5000);
}

void launch_cooperatively(unsigned* out) {
  void* arguments[] = {&out};
  CHECK(cudaLaunchCooperativeKernel(reverse_across_blocks, 8, 1, arguments));
}

int main() {
  const auto squares = [](unsigned i) { return i * i; };
  expect("virtual call", 32, [](unsigned* out) { call_virtually<<<1, 32>>>(out); }, squares);
  expect("thrust", 5000, sort_squares, squares);
  expect("grid barrier", 8, launch_cooperatively, [](unsigned i) { return 7 - i; });
}
