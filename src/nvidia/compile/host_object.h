// The last step of nvcc's own compile: the host compiler, on code that includes the fat binary.
#pragma once

#include "nvidia/compile/step.h"

namespace fatlink::nvidia {

// Compiles the code around a placeholder and then puts the fat binary in its place, so that a
// change of device code alone leaves the host compiler's input as it was. `fatbinary` is the step
// that has written the fat binary.
Outcome compileHostObject(const Workspace& workspace, Command step, const Command& fatbinary);

}  // namespace fatlink::nvidia
