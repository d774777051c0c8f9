// The id that ties a source's host half to its device halves, and keeps its static variables and
// kernels apart from every other source's.
#pragma once

#include <string>

#include "core/flags.h"

namespace fatlink {

// Depends on the source's path, on the flags that define macros or add headers, and on `library`.
// Paths count from the first of `roots` that holds them, so that an id does not depend on where a
// project is checked out or built.
std::string unitId(const std::string& source, const Flags& flags, const std::string& library,
                   const Strings& roots);

}  // namespace fatlink
