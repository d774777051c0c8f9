#include "runtime.h"

namespace runtime {
namespace {

const Backend* newest = nullptr;

Status residual_on_cpu(float* values, size_t count) {
  for (size_t i = 0; i < count; ++i)
    if (values[i] > 0) values[i] *= 2;
  return Status::kOk;
}

const Backend cpu("cpu", residual_on_cpu);

}  // namespace

Backend::Backend(const char* name, Residual residual)
    : name(name), residual(residual), next(newest) {
  newest = this;
}

const Backend* Backend::first() { return newest; }

}  // namespace runtime
