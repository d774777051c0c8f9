// A precompiled header for the includes that a library's sources share.
//
// The compiler takes it in place of the source's first bytes, as it does for an editor. It is used
// only where the object and the diagnostics are shown to be those of a plain compile.
#pragma once

#include <functional>
#include <string>

#include "action/session.h"
#include "amdgpu/compile/preamble_survey.h"

namespace fatlink::amdgpu {

struct PrecompiledHeader {
  Strings flags;  // For clang -cc1. Empty if the source is to do without.
  Strings dependencies;
  Strings files;  // Itself, and the one that it is chained onto.
  Strings wrongSideNames;
  Half half = Half::Device;

  // The flags, as this command of clang's driver or of clang -cc1 takes them.
  Strings flagsFor(const Strings& command) const;

  // What a compile with it depends on, given the files that the compiler listed.
  Strings sourceFiles(Strings listed) const;
};

struct PrecompileRequest {
  std::string source;
  Flags flags;  // The user's.
  // The deviceCommand() or hostCommand() of the half that is compiled, or its front end's whole
  // command for an empty source.
  Strings command;
  Strings deviceCommand;  // For either half.
};

// Finds one in the store, or builds it there.
PrecompiledHeader precompiledHeaderFor(const Session& session, const PrecompileRequest& request);

// The same for only the headers that clang includes by itself, whether or not others share them.
PrecompiledHeader precompileBuiltInHeaders(const Session& session,
                                           const PrecompileRequest& request);

}  // namespace fatlink::amdgpu
