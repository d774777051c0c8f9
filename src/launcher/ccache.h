// `fatlink ccache COMPILER ARGS...`. ccache must see the real compiler, so it stays in front, and
// runs fatlink on a miss as the last of its prefix commands.
#pragma once

#include "support/text.h"

namespace fatlink {

bool isCcache(const std::string& program);

// Returns the command to run, and sets the environment for it. Throws a refusal if the launcher has
// nothing to add, and ccache is to run as it is.
Strings behindCcache(Strings argv);

// For `fatlink --beside CACHE COMPILER ARGS...`, which `argv` starts with CACHE. Returns the
// compiler's command if it has GPU code or links, and else the command with the other cache.
struct Division {
  bool isFatlinks = false;
  Strings argv;
};
Division divideWithCache(const Strings& argv);

}  // namespace fatlink
