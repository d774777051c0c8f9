#include "feature.h"

// The callee reads ids and sizes that its kernel never does.
namespace grid_ids {
__device__ void record(unsigned* out);

#ifdef CALLEES
__device__ void record(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] = index + 1000 * gridDim.z;
}
#else
__global__ void run(unsigned* out) { record(out); }

void check() {
  const auto launch = [](unsigned* out) { run<<<dim3(2, 3, 2), kThreads>>>(out); };
  expect("grid", 12 * kThreads, launch, [](unsigned i) { return i + 2000; });
}
#endif
}  // namespace grid_ids
