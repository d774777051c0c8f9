// Make-style dependency files.
#pragma once

#include <string>
#include <string_view>

#include "support/text.h"

namespace fatlink {

// The prerequisites of the first rule.
Strings parseDepfile(std::string_view text);

// Escapes a path for use in a rule.
std::string escapeForMake(std::string_view path);

// `targets` is written as it is. With `phony`, each prerequisite but the first also gets an empty
// rule, as with a compiler's -MP.
std::string formatDepfile(std::string_view targets, const Strings& prerequisites, bool phony);

}  // namespace fatlink
