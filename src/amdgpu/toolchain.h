// The user's HIP compiler, and the tools that were installed with it.
#pragma once

#include <string>

#include "action/resolution.h"
#include "action/session.h"

namespace fatlink::amdgpu {

// `compiler` is the user's choice; without one, HIPCXX, else amdclang++ or clang++ in the usual
// places. Throws if there is none.
Toolchain resolveToolchain(const std::string& compiler, const Flags& flags,
                           Commands = Commands::Own);

// A program such as ld.lld. Throws, naming what to install, if it is not beside the compiler.
std::string llvmTool(const Toolchain& toolchain, const std::string& name);

// For naming Debian's packages, and for refusing a compiler that is too old.
std::string llvmMajorVersion(const Toolchain& toolchain);

}  // namespace fatlink::amdgpu
