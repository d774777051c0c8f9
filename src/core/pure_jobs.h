// The flags under which a compiler proper or an assembler is a pure function: its arguments and its
// code decide its output, and it reads and writes no other file. Only such a job's result is
// stored.
#pragma once

#include "support/text.h"

namespace fatlink {

// Those that a GPU's compiler adds, by their names up to any "=".
struct PureFlags {
  Strings flags;
  Strings llvmOptions;  // What may follow -mllvm, without its dashes.

  bool hasLlvmOption(std::string_view option) const;
};

// `flags` are those of clang -cc1, of GCC's cc1plus or of GNU as, as a driver spells them, without
// the program. Returns the first that is not known to be pure, or "".
std::string firstUnknownFlag(const Strings& flags, const PureFlags& more = {});

}  // namespace fatlink
