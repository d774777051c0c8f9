// The part of a compile that follows the front end: the optimiser and the code generator.
#pragma once

#include <cstdint>

#include "amdgpu/compile/code_generation.h"

namespace fatlink::amdgpu {

struct BackEnd {
  Strings argv;  // clang -cc1, without inputs, an output, or what only the front end reads.
  Plugin plugin;
  bool ignoresWarnings = false;
  std::string tool;  // A digest of the compiler's build, of the plugin and of fatlink.
  // Why a stored result might not be the compiler's, such as a flag that is not known.
  std::optional<Refusal> refusal;
  // If not empty, the compiler writes bitcode, and lld optimises that again and generates its code.
  // This clang -cc1 command does the same.
  Strings linkTimeArgv;
  std::string target;   // The processor.
  std::string subject;  // Such as "/src/a.cu for gfx942". It is no part of the key.

  // The back end on the code that the digest stands for. It writes an object and its warnings.
  Action action(CutOff cutOff, std::string digest, uint64_t kernels) const;
};

// `frontEnd` is a clang -cc1 command that does not load the plugin yet.
BackEnd backEndOf(const Session& session, const Strings& frontEnd, const Plugin& plugin,
                  const std::string& source);

}  // namespace fatlink::amdgpu
