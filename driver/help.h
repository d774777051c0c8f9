// What fatlink says about its own commands. All of it is made from their table.
#pragma once

#include "commands.h"

namespace fatlink {

std::string overview();
std::string helpFor(const DriverCommand& command);
std::string manPage();
std::string bashCompletion();

}  // namespace fatlink
