// Resolves a toolchain, without running its compiler where an earlier answer still holds.
#pragma once

#include "action/cache.h"
#include "core/toolchain.h"

namespace fatlink {

// A user's command means what it says. For its own steps fatlink also obeys CMake's variables, such
// as CUDAHOSTCXX.
enum class Commands : bool { Own, Users };

// `compiler` may be empty, to look for one. It gets only the flags that choose a part of the
// toolchain or ask for this machine, and throws if there is no such compiler.
using Resolver = Toolchain (*)(const std::string& compiler, const Flags&, Commands);

// `vendor` names the resolver.
Toolchain resolveOrRecall(ActionCache& cache, std::string_view vendor, Resolver resolve,
                          const std::string& compiler, const Flags& flags, Commands commands);

}  // namespace fatlink
