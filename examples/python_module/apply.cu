#include "apply.h"
#include "gpu.h"

constexpr unsigned kThreads = 256;

// Static, because clang exports a kernel's handle even under -fvisibility=hidden.
static __global__ void activate_all(float* values, size_t count) {
  const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) values[i] = activate(values[i]);
}

const DLDeviceType MODULE::kDeviceType = DEVICE_TYPE;

const char* MODULE::apply(int device, float* values, size_t count) {
  int previous = 0;
  if (GPU(GetDevice)(&previous) == GPU(Success) && GPU(SetDevice)(device) == GPU(Success)) {
    activate_all<<<count / kThreads + 1, kThreads>>>(values, count);
    (void)GPU(SetDevice)(previous);
  }
  const GPU(Error_t) error = GPU(GetLastError)();
  return error == GPU(Success) ? nullptr : GPU(GetErrorString)(error);
}
