// NVIDIA architecture names. The canonical forms are sm_90 (machine code), compute_90 (PTX) and
// sm_90+ptx (both).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/text.h"

namespace fatlink::nvidia {

struct Arch {
  std::string processor;  // "90", "90a", "100f"
  bool machineCode = true;
  bool ptx = false;

  std::string name() const;
  unsigned number() const;  // 90 for "90a"
};

// Takes the lowercase spellings of nvcc, CMake and PyTorch, and the canonical ones.
std::optional<Arch> parseArch(std::string_view typed);

// For a name that is known to be canonical.
Arch archNamed(std::string_view name);

// One entry per processor: sm_80 and compute_80 become sm_80+ptx.
Strings mergeArchs(const Strings& names);

// The value of __CUDA_ARCH_LIST__, such as "800,900".
std::string archListMacro(const Strings& names);

}  // namespace fatlink::nvidia
