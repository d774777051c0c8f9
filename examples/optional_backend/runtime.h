// A runtime whose back ends add themselves as it is loaded.
#pragma once

#include <cstddef>

namespace runtime {

enum class Status { kOk, kNoDevice, kFailed };

// Constructing one adds it to the list, for the life of the program.
struct Backend {
  // Sets each of `count` host values to x + relu(x).
  using Residual = Status (*)(float* values, size_t count);

  Backend(const char* name, Residual residual);
  static const Backend* first();

  const char* name;
  Residual residual;
  const Backend* next;
};

}  // namespace runtime
