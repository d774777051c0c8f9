// Reads the facts of any file.
#pragma once

#include <cstdint>

#include "vendor/facts.h"

namespace fatlink {

enum class Scope : uint8_t {
  DeviceCode,  // Kernels, device functions and device data.
  Program,     // Which kernels and device variables there are, and which of them are registered.
  Everything,
};

// Adds those of an object, image, fat binary, archive, shared library or program.
void readFacts(const std::string& path, Scope scope, Facts& facts);

}  // namespace fatlink
