#include "common.h"

static __device__ void (*const functions[])() = {
    ncclDevFunc_Reverse,
#if defined(__gfx942__) || defined(__gfx950__)
    ncclDevFunc_Rotate,
#endif
};

__launch_bounds__(kMaxThreads, 1) __global__ void dispatch(Work given, unsigned id) {
  if (threadIdx.x == 0) work = given;
  __syncthreads();
  functions[id]();
}

bool reverse_on_gpu(float* values, unsigned count) {
  const size_t bytes = count * sizeof(float);
  float* copy = nullptr;
  if (count > kMaxThreads || hipMalloc(&copy, bytes) != hipSuccess) return false;
  bool ok = hipMemcpy(copy, values, bytes, hipMemcpyHostToDevice) == hipSuccess;
  if (ok) dispatch<<<1, count>>>({copy, copy}, 0);
  ok = ok && hipMemcpy(values, copy, bytes, hipMemcpyDeviceToHost) == hipSuccess;
  return hipFree(copy) == hipSuccess && ok;
}
