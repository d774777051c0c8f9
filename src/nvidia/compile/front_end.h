// Runs nvcc's two front ends, cudafe++ and cicc, unless the cache has their results.
#pragma once

#include "nvidia/compile/step.h"

namespace fatlink::nvidia {

// It may leave an outline in the place of its code.
Result runCudafe(const Workspace& workspace, const Command& step);

// Skips the optimiser too if the front end's output is known.
Result runCicc(const Workspace& workspace, const Command& step);

// Whether a last flag stops it after the front end, as in the host half of a library's source.
bool stopsAtStubs(const Command& cicc);

// Whether cicc's output holds the working directory, as it does with -G or LTO.
bool keepsDirectory(const Command& cicc);

// Whether it holds real lines and real files, as it also does with -lineinfo.
bool keepsPositions(const Command& cicc);

}  // namespace fatlink::nvidia
