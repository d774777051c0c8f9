// A precompiled header for the includes that a library's sources share.
//
// The compiler takes it in place of the source's first bytes, as it does for an editor. Nothing is
// included twice or out of order, so the object is the same with and without it.
#pragma once

#include "amdgpu/toolchain.h"

namespace fatlink::amdgpu {

struct PrecompiledHeader {
  Strings flags;  // For the compile. Empty if the source is to do without.
  Strings dependencies;
  std::string file;
};

// Finds or builds one in the session's work folder. `command` is the source's deviceCommand().
PrecompiledHeader precompiledHeaderFor(const Session& session, const Toolchain& toolchain,
                                       const Strings& command, const std::string& source);

}  // namespace fatlink::amdgpu
