// Bitcode among a link's inputs: libraries, and what stock -fgpu-rdc makes.
#pragma once

#include "amdgpu/object.h"
#include "vendor.h"

namespace fatlink::amdgpu {

struct Bitcode {
  std::string name;
  std::string bytes;
};

struct BitcodeTarget {
  std::string processor;  // Empty if any AMD GPU will do.
  bool hasKernels = false;
};

// Nothing for a host's bitcode. Throws, with `name`, if it is damaged.
std::optional<BitcodeTarget> targetOfBitcode(const std::string& name, std::string_view bytes);

// Compiles each module by itself, in parallel. The session's work folder keeps the results.
std::vector<Object> compileBitcode(const Session& session, const LinkJob& job,
                                   const std::vector<Bitcode>& modules);

}  // namespace fatlink::amdgpu
