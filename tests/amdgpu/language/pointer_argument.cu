#include "feature.h"

// A kernel of one file takes a function's address, and the host hands it to another's.
namespace pointer_argument {
using Function = unsigned (*)(unsigned, short);
__global__ void take_address(Function* out);

#ifdef CALLEES
static __device__ unsigned mirror(unsigned value, short add) {
  __shared__ unsigned staged[kThreads];
  staged[threadIdx.x] = value + add;
  __syncthreads();
  return staged[kThreads - 1 - threadIdx.x];
}
__global__ void take_address(Function* out) { *out = mirror; }
#else
__global__ void run(unsigned* out, Function function) {
  out[threadIdx.x] = function(threadIdx.x, 5);
}

void check() {
  Function *on_device, function;
  CHECK(hipMalloc(&on_device, sizeof function));
  take_address<<<1, 1>>>(on_device);
  CHECK(hipMemcpy(&function, on_device, sizeof function, hipMemcpyDeviceToHost));
  expect_kernel([](unsigned i) { return kThreads - 1 - i + 5; }, run, function);
}
#endif
}  // namespace pointer_argument
