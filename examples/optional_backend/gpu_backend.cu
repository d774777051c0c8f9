// Both builds of this file go into one shared library, so its host symbols are all local.
#include "gpu.h"
#include "runtime.h"

namespace runtime {
namespace {

constexpr unsigned kThreads = 256;

__global__ void apply_residual(float* values, size_t count) {
  const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) values[i] = residual(values[i]);
}

bool ok(GPU(Error_t) error) { return error == GPU(Success); }

bool run_in(float* buffer, float* values, size_t count) {
  const size_t bytes = count * sizeof(float);
  if (!ok(GPU(Memcpy)(buffer, values, bytes, GPU(MemcpyHostToDevice)))) return false;
  apply_residual<<<count / kThreads + 1, kThreads>>>(buffer, count);
  return ok(GPU(GetLastError)()) && ok(GPU(Memcpy)(values, buffer, bytes, GPU(MemcpyDeviceToHost)));
}

Status residual_on_gpu(float* values, size_t count) {
  int devices = 0;
  if (!ok(GPU(GetDeviceCount)(&devices)) || devices == 0) return Status::kNoDevice;
  float* buffer = nullptr;
  if (!ok(GPU(Malloc)(&buffer, count * sizeof(float)))) return Status::kFailed;
  const bool ran = run_in(buffer, values, count);
  return ok(GPU(Free)(buffer)) && ran ? Status::kOk : Status::kFailed;
}

const Backend gpu(BACKEND_NAME, residual_on_gpu);

}  // namespace
}  // namespace runtime
