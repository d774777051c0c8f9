#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "action/farm.h"
#include "action/parcel.h"
#include "admission/limits.h"
#include "admission/trace.h"
#include "cmake_commands.h"
#include "commands.h"
#include "help.h"
#include "launcher/launcher.h"
#include "launcher/links.h"
#include "launcher/stand_in.h"
#include "plan/timings.h"
#include "rccl_spellings.h"
#include "step.h"
#include "support/error.h"
#include "support/installation.h"
#include "support/interrupt.h"
#include "support/response_files.h"

namespace fatlink {
namespace {

int show(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  return 0;
}

int runCommand(const DriverCommand& command, const Strings& argv) {
  const Options always{{"--help", "", ""}, {"-h", "", ""}, {"--version", "", ""}};
  const Arguments arguments(argv, command.options + always, command.otherFlags);
  if (arguments.has("--help") || arguments.has("-h")) return show(helpFor(command));
  if (arguments.has("--version")) return show(format("fatlink {}\n", version()));
  const int64_t start = microsecondsNow();
  const int status = command.run(arguments);
  recordStep(command.name, arguments, start);
  return status;
}

int dispatch(const Strings& argv) {
  if (argv.empty()) fail("no command given\n{}", overview());
  if (hasRcclSpelling(argv)) return runRcclSpelling(argv, dispatch);
  const std::string& name = argv.front();
  const Strings rest(argv.begin() + 1, argv.end());
  if (name == "--help" || name == "-h" || name == "help") return show(overview());
  if (name == "--version") return show(format("fatlink {}\n", version()));
  if (name == "--man-page") return show(manPage());
  if (name == "--bash-completion") return show(bashCompletion());
  if (name == "--cmake-dir") return show(cmakeDirectory() + "\n");
  if (name == "--bin-dir") return show(directoryOfLinks() + "\n");
  if (name.starts_with("cmake-")) return runCMakeCommand(name, rest);
  if (name == "generate") return runGenerate(rest);
  for (const DriverCommand& command : allCommands())
    if (command.name == name) return runCommand(command, rest);
  fail("unknown command '{}', and no compiler of that name\n  'fatlink --help' lists the commands",
       name);
}

// link, host and diff are programs on most machines too.
bool namesCompiler(const std::string& argument) {
  const std::vector<DriverCommand> commands = allCommands();
  return !argument.starts_with('-') && argument != "help" &&
         std::ranges::count(commands, argument, &DriverCommand::name) == 0 && findProgram(argument);
}

// Before any work, since the launcher would later take an error for a reason to run the compiler.
void checkVariables() {
  userLimits();
  checkTraceFile();
  checkRemoteUrl();
  checkFarmSettings();
}

int run(const std::string& program, Strings argv) {
  const bool isLink = isCompilerLink(program);
  if (!isLink && argv.size() == 1 && argv.front() == kRunParcel) return runParcel();
  const bool isBeside = !isLink && !argv.empty() && argv.front() == "--beside";
  const bool launches = isLink || isBeside || (!argv.empty() && namesCompiler(argv.front()));
  dropLinksFromPath();
  if (!launches || !isSwitchedOn(kDisable)) checkVariables();
  if (isLink) argv.insert(argv.begin(), fileName(program));
  if (isBeside) return launchBeside({argv.begin() + 1, argv.end()});
  if (launches) return fileName(argv.front()) == "sccache" ? launchBeside(argv) : launch(argv);
  setenv(kInsideFatlink, "1", /*replace=*/1);
  // What follows the compiler's name is the compiler's, response files too.
  if (argv.size() > 1 && argv[0] == "verify" && !argv[1].starts_with('-'))
    return runVerifyOf({argv.begin() + 1, argv.end()});
  return dispatch(expandResponseFiles(argv));
}

}  // namespace
}  // namespace fatlink

int main(int argc, char** argv) {
  fatlink::catchInterrupts();
  try {
    const fatlink::Strings arguments(argv + 1, argv + argc);
    return fatlink::isStandIn(argv[0]) ? fatlink::standIn(argv[0], arguments)
                                       : fatlink::run(argv[0], arguments);
  } catch (const std::exception& error) {
    fatlink::dieIfInterrupted();
    std::fprintf(stderr, "fatlink: error: %s\n", error.what());
    return 1;
  }
}
