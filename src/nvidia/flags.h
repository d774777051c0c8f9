// Sorts a user's flags by the tool that they are for. Those for the host compiler never pass
// through nvcc, which would split them at commas and hand them to a shell.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/text.h"

namespace fatlink::nvidia {

// Gives a compile the whole library's __CUDA_ARCH_LIST__, which CUB and Thrust put in symbol names.
constexpr std::string_view kArchListFlag = "--cuda-arch-list=";

struct Flags {
  Strings nvcc;
  Strings host;          // For every run of the host compiler.
  Strings preprocessor;  // Definitions and include paths.
  Strings includes;      // -include and -imacros, which follow nvcc's own cuda_runtime.h.
  Strings optionFiles;   // Those that nvcc reads.
  std::string archList;
  bool lto = false;
  bool limitsRegisters = false;
  bool sharedRuntime = false;
};

// Throws on a flag that contradicts separate compilation or chooses an architecture.
// `maxThreads` becomes a register limit, unless the flags set one.
Flags sortFlags(const Strings& words, std::optional<unsigned> maxThreads = {});

// The most registers that a thread may have in a block of this size.
unsigned registersFor(unsigned threads);

// The largest block whose threads may each have this many registers.
unsigned threadsFor(unsigned registers);

}  // namespace fatlink::nvidia
