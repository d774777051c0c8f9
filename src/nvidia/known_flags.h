// Whether fatlink knows all that nvcc's flags make its front ends and ptxas do.
#pragma once

#include "action/reason.h"
#include "core/toolchain.h"

namespace fatlink::nvidia {

// Those that NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS add to these.
Flags withFlagsOfEnvironment(const Toolchain& toolchain, const Flags& flags);

// Names the first flag under which a step might read or write a file that fatlink does not know
// of. The host compiler's flags are judged by what its own driver makes of them.
std::optional<Refusal> refusalOfFlags(const Toolchain& toolchain, const Flags& flags);

}  // namespace fatlink::nvidia
