// Bitcode among a link's inputs: libraries, and what stock -fgpu-rdc makes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fatlink::amdgpu {

bool isBitcode(std::string_view bytes);

struct BitcodeTarget {
  std::string processor;  // Empty if any AMD GPU will do.
  bool hasKernels = false;
};

// Nothing for a host's bitcode. Throws, with `name`, if it is damaged.
std::optional<BitcodeTarget> targetOfBitcode(const std::string& name, std::string_view bytes);

}  // namespace fatlink::amdgpu
