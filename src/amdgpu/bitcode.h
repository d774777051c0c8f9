// Bitcode among a link's inputs: libraries, and what stock -fgpu-rdc makes.
#pragma once

#include "amdgpu/object.h"
#include "vendor.h"

namespace fatlink::amdgpu {

struct Bitcode {
  std::string name;
  std::string bytes;
};

// The processor that the bitcode was made for, or "" if any AMD GPU will do. Nothing for a host's
// bitcode. Throws, with `name`, if it is damaged.
std::optional<std::string> processorOfBitcode(const std::string& name, std::string_view bytes);

// Compiles each module by itself, in parallel. The session's work folder keeps the results.
std::vector<Object> compileBitcode(const Session& session, const LinkJob& job,
                                   const std::vector<Bitcode>& modules);

}  // namespace fatlink::amdgpu
