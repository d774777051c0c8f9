// The user's HIP compiler, and the tools that were installed with it.
#pragma once

#include <string>

#include "session.h"

namespace fatlink::amdgpu {

struct Toolchain {
  std::string compiler;  // What to run. It may be a wrapper.
  std::string binaries;  // The folder of the clang behind it.
  std::string version;   // As that clang prints it.
  unsigned llvm = 0;     // Its major version.

  // From LLVM 23 on, the compiler itself writes what the link needs to know.
  bool needsPlugin() const { return llvm < 23; }
  // The files that change when the compiler does.
  Strings files() const;
  // A program such as ld.lld. Throws, naming what to install, if it is not beside the compiler.
  std::string tool(const std::string& name) const;
};

// --compiler, else HIPCXX, else amdclang++ or clang++ in the usual places. Throws if there is none.
Toolchain toolchainFor(const Session& session);

}  // namespace fatlink::amdgpu
