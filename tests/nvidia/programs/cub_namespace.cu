// CUB puts the list of architectures into the names of its kernels.
#include <cub/util_namespace.cuh>

#include "../../cases/gpu.h"

CUB_NAMESPACE_BEGIN
__global__ void inside_cub(unsigned* out) { out[threadIdx.x] = threadIdx.x; }
CUB_NAMESPACE_END

int main() {
  expect(
      "cub", 32, [](unsigned* out) { cub::inside_cub<<<1, 32>>>(out); },
      [](unsigned i) { return i; });
}
