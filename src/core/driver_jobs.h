// What the driver of clang or GCC prints for -###.
#pragma once

#include "support/wrappers.h"

namespace fatlink {

// Adds -### to the command.
Answer askForJobs(Command command, const Strings& harmlessWrappers = {});

// The commands in the answer.
std::vector<Strings> jobsIn(std::string_view answer);

}  // namespace fatlink
