#include "commands.h"
#include "support/error.h"
#include "support/installation.h"
#include "support/process.h"

namespace fatlink {

int runGenerate(const Strings& argv) {
  const std::string chosen = environmentVariable("FATLINK_PYTHON");
  Command command{
      {chosen.empty() ? "python3" : chosen, "-B", sharedData("gen/fatlink/__main__.py")}};
  append(command.argv, argv);
  const int status = execute(command, Output::Inherit).status;
  if (status < 0) fail("the generator crashed or was killed");
  return status;
}

// The options are listed here only for the manual page and for completion.
DriverCommand generateCommand() {
  return {"generate",
          "SPEC -o DIR | SPEC --list",
          "write one source per specialisation of a spec",
          {{"-o", "DIR", "the directory to write"},
           {"--output", "DIR", "the same"},
           {"--only", "PATTERN", "build only what matches; may repeat"},
           {"--list", "", "print one line per specialisation; write nothing"}}};
}

}  // namespace fatlink
