// The part of a compile that follows the front end: the optimiser and the code generator.
#pragma once

#include "amdgpu/compile/code_generation.h"
#include "core/store.h"

namespace fatlink::amdgpu {

struct BackEnd {
  Strings argv;  // clang -cc1, without inputs, an output, or what only the front end reads.
  Plugin plugin;
  bool ignoresWarnings = false;
  // Why a stored result might not be the compiler's, such as a flag that is not known. Empty if the
  // key and the IR decide all that the back end does.
  std::string refusal = "it has no plugin";
  // If not empty, the compiler writes bitcode, and lld optimises that again and generates its code.
  // This clang -cc1 command does the same.
  Strings linkTimeArgv;
  std::string subject;  // Such as "/src/a.cu for gfx942". It is no part of the key.

  bool isRepeatable() const { return refusal.empty(); }
  // The result depends on this and on the IR alone.
  ActionKey key(const Toolchain& toolchain) const;
};

// `frontEnd` is a clang -cc1 command that does not load the plugin yet.
BackEnd backEndOf(const Strings& frontEnd, const Plugin& plugin, const std::string& source);

}  // namespace fatlink::amdgpu
