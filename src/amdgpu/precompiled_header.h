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
  Strings files;  // Itself, and the one that it is chained onto.

  // What a compile with it depends on, given the files that the compiler listed.
  Strings sourceFiles(Strings listed) const;
};

struct PrecompileRequest {
  std::string source;
  Strings command;        // The deviceCommand() or hostCommand() of the half that is compiled.
  Strings deviceCommand;  // For either half.
};

// Finds or builds one in the session's work folder.
PrecompiledHeader precompiledHeaderFor(const Session& session, const Toolchain& toolchain,
                                       const PrecompileRequest& request);

}  // namespace fatlink::amdgpu
