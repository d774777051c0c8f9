#include <cstdio>

#include "build/timings.h"
#include "cmake_commands.h"
#include "commands.h"
#include "rccl_spellings.h"
#include "response_files.h"
#include "step.h"
#include "support/error.h"
#include "support/installation.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

std::vector<DriverCommand> allCommands() {
  return {
      compileCommand(), linkCommand(),    bundleCommand(), hostCommand(),   embedCommand(),
      buildCommand(),   inspectCommand(), diffCommand(),   reportCommand(),
  };
}

int show(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  return 0;
}

std::string overview() {
  std::string text = "usage: fatlink COMMAND [options] [@file]\n\n";
  text += format("  {:<10}{}\n", "generate", kGenerateSummary);
  for (const DriverCommand& command : allCommands())
    if (!command.summary.empty()) text += format("  {:<10}{}\n", command.name, command.summary);
  return text + "\n'fatlink COMMAND --help' lists a command's options.\n";
}

std::string helpFor(const DriverCommand& command) {
  std::string text = format("usage: fatlink {} {}\n\n", command.name, command.usage);
  for (const Option& option : command.options) {
    if (option.help.empty()) continue;
    const char* glue = option.value.empty() ? "" : option.name.starts_with("--") ? "=" : " ";
    text +=
        format("  {:<22}  {}\n", format("{}{}{}", option.name, glue, option.value), option.help);
  }
  if (command.otherFlags == OtherFlags::GoToCompiler)
    text += "\nAny other flag goes to the compiler, unchanged and in order.\n";
  return text;
}

int runCommand(const DriverCommand& command, const Strings& words) {
  const Options always{{"--help", "", ""}, {"-h", "", ""}, {"--version", "", ""}};
  const Arguments arguments(words, command.options + always, command.otherFlags);
  if (arguments.has("--help") || arguments.has("-h")) return show(helpFor(command));
  if (arguments.has("--version")) return show(format("fatlink {}\n", version()));
  const int64_t start = microsecondsNow();
  const int status = command.run(arguments);
  recordStep(command.name, arguments, start);
  return status;
}

int dispatch(const Strings& words) {
  if (words.empty()) fail("no command given\n{}", overview());
  if (hasRcclSpelling(words)) return runRcclSpelling(words, dispatch);
  const std::string& name = words.front();
  const Strings rest(words.begin() + 1, words.end());
  if (name == "--help" || name == "-h" || name == "help") return show(overview());
  if (name == "--version") return show(format("fatlink {}\n", version()));
  if (name == "--cmake-dir") return show(cmakeDirectory() + "\n");
  if (name.starts_with("cmake-")) return runCMakeCommand(name, rest);
  if (name == "generate") return runGenerate(rest);
  for (const DriverCommand& command : allCommands())
    if (command.name == name) return runCommand(command, rest);
  fail("unknown command '{}'\n  'fatlink --help' lists the commands", name);
}

}  // namespace
}  // namespace fatlink

int main(int argc, char** argv) {
  fatlink::catchInterrupts();
  try {
    return fatlink::dispatch(fatlink::expandResponseFiles({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    fatlink::dieIfInterrupted();
    std::fprintf(stderr, "fatlink: error: %s\n", error.what());
    return 1;
  }
}
