#include "commands.h"
#include "inspect/terminal.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "verify/command.h"
#include "verify/database.h"

namespace fatlink {
namespace {

int runVerify(const Arguments& arguments) {
  if (!arguments.inputs().empty()) fail("verify takes a compiler's command or -p, and not both");
  if (!arguments.has("-p")) fail("verify needs a compiler's command, or -p BUILD_DIR");
  return verifyDatabase(arguments.required("-p"), arguments.number("--sample", 1, INT32_MAX),
                        arguments.number("-j", 1, kMaxChildren))
             ? 0
             : 1;
}

}  // namespace

int runVerifyOf(const Strings& argv) {
  const Finding finding = verifyCommandLine(argv);
  printResult(formatFinding(finding));
  return finding.kind == Finding::Different ? 1 : 0;
}

DriverCommand verifyCommand() {
  return {"verify",
          "COMPILER ARGS... | -p BUILD_DIR [--sample=N]",
          "compile with and without fatlink, and exit with 1 if the results differ",
          {{"-p", "BUILD_DIR", "check the GPU commands of its compile_commands.json"},
           {"--sample", "N", "only N of them, spread evenly"},
           {"-j", "N", "check N at once; default make's jobserver, else one per processor"}},
          OtherFlags::AreErrors,
          runVerify};
}

}  // namespace fatlink
