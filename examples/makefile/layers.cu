#include "layers.h"

namespace {

constexpr int kLanes = 32;
__shared__ float partial[kThreads / kLanes];

template <class Combine>
__device__ float block_reduce(float value, Combine combine) {
  for (int distance = kLanes / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  if (threadIdx.x % kLanes == 0) partial[threadIdx.x / kLanes] = value;
  __syncthreads();
  value = partial[0];
  for (int warp = 1; warp < kThreads / kLanes; ++warp) value = combine(value, partial[warp]);
  __syncthreads();
  return value;
}

}  // namespace

__device__ float block_max(float value) {
  return block_reduce(value, [](float a, float b) { return fmaxf(a, b); });
}

__device__ float block_sum(float value) {
  return block_reduce(value, [](float a, float b) { return a + b; });
}

__device__ float gelu(float x) { return x / (1 + expf(-1.702f * x)); }
