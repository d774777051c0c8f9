// Runs the steps of nvcc's pipeline, unless the store has their results.
//
// Each step is named by its arguments and by the contents of its input, so an edit is cut off at
// the first step whose output it leaves unchanged. Every function returns the step's messages,
// which the store keeps too, and prints none.
#pragma once

#include <string>

#include "nvidia/compile/step_store.h"

namespace fatlink::nvidia {

Outcome runCudafe(const Workspace& workspace, const Command& step);

// For the launch stubs alone, when `step` stops after the front end.
Outcome runCiccFrontEnd(const Workspace& workspace, const Command& step);

// Skips the optimiser if the front end's output is known.
Outcome runCicc(const Workspace& workspace, const Command& step);

Outcome runPtxas(const Workspace& workspace, const Command& step);

// Whether cicc's output holds real lines, real files and the working directory, as it does with -G,
// -lineinfo or LTO.
bool keepsPositions(const Command& cicc);

}  // namespace fatlink::nvidia
