// The driver's commands.
#pragma once

#include "arguments.h"

namespace fatlink {

struct DriverCommand {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;  // Empty to leave it out of the help.
  Options options;
  OtherFlags otherFlags = OtherFlags::AreErrors;
  int (*run)(const Arguments&) = nullptr;  // Returns the exit status.
};

DriverCommand generateCommand();
DriverCommand compileCommand();
DriverCommand linkCommand();
DriverCommand bundleCommand();
DriverCommand hostCommand();
DriverCommand objectCommand();
DriverCommand embedCommand();
DriverCommand buildCommand();
DriverCommand inspectCommand();
DriverCommand diffCommand();
DriverCommand reportCommand();
DriverCommand cacheCommand();
DriverCommand verifyCommand();

inline std::vector<DriverCommand> allCommands() {
  return {generateCommand(), compileCommand(), linkCommand(),  bundleCommand(),  hostCommand(),
          objectCommand(),   embedCommand(),   buildCommand(), inspectCommand(), diffCommand(),
          reportCommand(),   cacheCommand(),   verifyCommand()};
}

// `fatlink verify COMPILER ARGS...`, whose arguments are not fatlink's to read.
int runVerifyOf(const Strings& argv);

// The generator reads its own arguments.
int runGenerate(const Strings& argv);

}  // namespace fatlink
