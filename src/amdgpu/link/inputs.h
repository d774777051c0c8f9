// Turns what a link was given into native objects.
#pragma once

#include "amdgpu/object.h"
#include "vendor/vendor.h"

namespace fatlink::amdgpu {

struct Input {
  Object object;
  bool optional = false;         // An archive's member: linked only if something needs it.
  bool keepsRegistered = false;  // Or if its host half may be in the program.
};

// Opens archives, takes the job's architecture out of stock -fgpu-rdc objects, chooses the members
// that are needed, and compiles what is needed of the bitcode.
std::vector<Object> readInputs(const Session& session, const LinkJob& job);

}  // namespace fatlink::amdgpu
