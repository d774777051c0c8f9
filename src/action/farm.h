// A command's end of a build farm. A step that does not succeed there is run here, so all that a
// user sees of a failure comes from this machine.
#pragma once

#include "action/session.h"

namespace fatlink {

bool isFarmSet();
// Throws, naming the variable, if one of its settings is bad.
void checkFarmSettings();

// Whether the action can run anywhere, and takes long enough for the journey.
bool isWorthSending(const Action& action);

// Nothing unless the sealed action has succeeded on the farm. Each of `looseFiles` is one more
// input, named by its place in the list. Meanwhile the step has no job, and its memory is the
// worker's.
std::optional<Result> runOnFarm(const Session& session, const Action& action,
                                const Strings& looseFiles = {});

// For `fatlink cache --check-remote`: runs a small step there. Returns what to tell, or throws.
std::string checkFarm();

}  // namespace fatlink
