// Runs nvcc's two front ends, cudafe++ and cicc, unless the cache has their results.
#pragma once

#include "nvidia/compile/step.h"

namespace fatlink::nvidia {

Result runCudafe(const Workspace& workspace, const Command& step);

// Skips the optimiser too if the front end's output is known.
Result runCicc(const Workspace& workspace, const Command& step);

// Whether a last flag stops it after the front end, as in the host half of a library's source.
bool stopsAtStubs(const Command& cicc);

// Whether cicc's output holds real lines, real files and the working directory, as it does with -G,
// -lineinfo or LTO.
bool keepsPositions(const Command& cicc);

}  // namespace fatlink::nvidia
