// Finds kernels that host code would launch and that no image holds. The program would link, and
// each launch would fail with cudaErrorSymbolNotFound or cudaErrorInvalidDeviceFunction.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "elf/host_object.h"
#include "nvidia/container/fat_binary.h"
#include "support/text.h"

namespace fatlink::nvidia {

// What the host halves of a program say about their kernels.
struct HostKernels {
  Strings launched;  // Globs over symbols.
  std::vector<std::pair<std::string, std::string>>
      names;  // A string of an object, and that object.

  void add(const HostObject& half);
};

void warnOfMissingKernels(const HostKernels& kernels, const std::vector<Container>& containers,
                          const std::string& fatBinary);

}  // namespace fatlink::nvidia
