// Runs cicc, or only its front end if the optimiser's result is known.
#pragma once

#include "nvidia/compile/step.h"

namespace fatlink::nvidia {

constexpr std::string_view kFrontEndAlone = "cicc's front end";

// The preprocessed source among a front end's inputs.
Bytes& sourceOf(Action& action);

Result optimiseUnlessKnown(const Session& session, Action cicc);

}  // namespace fatlink::nvidia
