// Compiles the host half of a source, or one architecture's half, with the shortcuts that are safe.
#pragma once

#include "amdgpu/compile/module.h"
#include "amdgpu/compile/precompiled_header.h"
#include "compile/compile.h"

namespace fatlink::amdgpu {

struct HalfJob {
  // Of clang's driver or of clang -cc1, with its input and its output. It does not load the plugin.
  Strings argv;
  BackEnd backEnd;
  std::string source;
  std::string output;
  bool isHost = false;
  PrecompiledHeader header;  // The compile empties it if it does without.
  bool isHeavy = false;      // Whether a launcher may be given the whole compile.
};

// Adds what the flags of a front end say of where it looks, and of what its output holds.
void addFrontEnd(Provenance& provenance, const Strings& frontEnd);

// Nothing if these flags rule out skipping the source. `isPlain` says that the output is machine
// code in which a checksum can be replaced.
std::optional<FrontEndHabits> habitsOf(const Strings& frontEnd, bool isPlain);

Generated compileHalf(const Session& session, HalfJob& half);

}  // namespace fatlink::amdgpu
