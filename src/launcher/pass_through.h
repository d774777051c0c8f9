// The compiler's own compile of a GPU source needs as much memory as fatlink's would. So it is a
// step too, and so is a plain compile if a farm is set. Any other command that is passed through
// takes this process's place.
#pragma once

#include "action/cache.h"

namespace fatlink {

// Returns the compiler's status, or nothing if the command is not a compile that can be repeated.
std::optional<int> runAsOneStep(ActionCache& cache, const Strings& argv);

}  // namespace fatlink
