// Turns what a link was given into native objects.
#pragma once

#include "amdgpu/object.h"
#include "vendor.h"

namespace fatlink::amdgpu {

struct Input {
  Object object;
  bool optional = false;  // An archive's member: linked only if something needs it.
};

// Opens archives, takes the job's architecture out of stock -fgpu-rdc objects, and compiles
// bitcode.
std::vector<Input> readInputs(const Session& session, const LinkJob& job);

}  // namespace fatlink::amdgpu
