#include "nvidia/flags.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "support/argv.h"
#include "support/error.h"
#include "support/response_files.h"

namespace fatlink::nvidia {
namespace {

// nvcc splits at commas that are neither quoted nor escaped, and a shell then reads each part.
Strings splitHostList(const std::string& list) {
  std::string spaced;
  bool quoted = false;
  for (size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '"') quoted = !quoted;
    spaced += list[i] == ',' && !quoted ? ' ' : list[i];
    if (list[i] == '\\' && i + 1 < list.size()) spaced += list[++i];
  }
  return splitArguments(spaced);
}

// A multiprocessor has four register files. Each holds a quarter of a block's warps, and gives
// every thread a multiple of eight registers.
constexpr unsigned kRegistersPerLane = 512;
constexpr unsigned kThreadsPerRound = 4 * 32;
constexpr unsigned kMaxRegisters = 255;  // Of a thread.

}  // namespace

Flags hostFlagsIn(const Flags& flags) {
  Strings argv;
  for (const Flag& flag : flags.only({Role::Host, Role::HostList}))
    append(argv, flag.role() == Role::Host ? flag.argv : splitHostList(flag.value));
  return clangFlagTable().parse(argv);
}

ToolFlags sortFlags(const Flags& flags, std::optional<unsigned> maxThreads) {
  ToolFlags sorted{.host = hostFlagsIn(flags).kept(),
                   .archList = flags.value(Role::ArchitectureList)};
  for (const Flag& flag : flags) {
    switch (flag.role()) {
      case Role::Macro:
      case Role::IncludeDirectory:
      case Role::SystemIncludeDirectory:
        append(sorted.preprocessor, {flag.name(), flag.value});
        break;
      case Role::ForcedInclude:
        append(sorted.includes, {flag.name(), flag.value});
        break;
      case Role::Standard:  // nvcc knows only the ISO dialects.
        sorted.nvcc.push_back("-std=" + replaceAll(flag.value, "gnu", "c"));
        if (flag.value.starts_with("gnu"))
          sorted.host.push_back(clangFlagTable().parse({"-std=" + flag.value}).front());
        break;
      case Role::Host:
      case Role::HostList:
      case Role::ArchitectureList:
      case Role::OptionsFile:
      case Role::Jobs:
      case Role::Runtime:
      case Role::Library:
      case Role::LibraryDirectory:
        break;
      default:
        append(sorted.nvcc, flag.argv);
    }
  }
  // Any -maxrregcount, even the hardware's own limit, makes ptxas allocate and schedule in another
  // way, which slows some functions by several percent. So a limit that binds nothing is left out.
  if (maxThreads && registersFor(*maxThreads) < kMaxRegisters && !flags.has(Role::RegisterLimit))
    sorted.nvcc.push_back(format("-maxrregcount={}", registersFor(*maxThreads)));
  return sorted;
}

unsigned registersFor(unsigned threads) {
  const unsigned rounds = llvm::divideCeil(threads, kThreadsPerRound);
  return std::min(kMaxRegisters, kRegistersPerLane / rounds / 8 * 8);
}

unsigned threadsFor(unsigned registers) {
  const auto allocated = static_cast<unsigned>(llvm::alignTo(std::max(registers, 1U), 8));
  return std::min(1024U, kRegistersPerLane / allocated * kThreadsPerRound);
}

}  // namespace fatlink::nvidia
