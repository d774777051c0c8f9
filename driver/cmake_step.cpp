// The command of the FATLINK language, and of the steps that follow it.
#include <algorithm>

#include "cmake_commands.h"
#include "step.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

Arguments stepArguments(const DriverCommand& command, const Strings& words) {
  const Options own{{"--step", "NAME"}, {"--folder", "DIR"}, {"--inputs", "FILE"}};
  return {words, command.options + own, command.otherFlags};
}

int runStepAs(const DriverCommand& command, const Strings& words) {
  return command.run(stepArguments(command, words));
}

int compileStep(Strings words) {
  const Arguments arguments = stepArguments(compileCommand(), words);
  const std::string guard = guardFileOf(arguments.value("--folder"), arguments.onlyInput("source"));
  if (arguments.has("--guard") || !isFile(guard)) return runStepAs(compileCommand(), words);

  words.push_back("--guard=" + readFile(guard));
  const int status = runStepAs(compileCommand(), words);
  if (const std::string depfile = arguments.value("-MF"); !depfile.empty()) {
    Strings dependencies = parseDepfile(readFile(depfile));
    dependencies.push_back(guard);
    updateFile(depfile, formatDepfile(arguments.value("-MT"), dependencies, false));
  }
  return status;
}

// Only a compile step learns what flags CMake has put together. This one writes them down for the
// link and the listings. Its source names the source whose flags these are.
int flagsStep(const Strings& words) {
  const Arguments arguments = stepArguments(compileCommand(), words);
  produce(arguments, [&](const std::string& output) {
    const std::string source = arguments.onlyInput("source");
    writeFile(output, format("{}\nflag {}\n", readFile(source),
                             join(arguments.compilerFlags(), "\nflag ")));
    return Strings{source};
  });
  return 0;
}

// An OBJECT library offers only the objects that it has compiled itself.
int adoptStep(const Strings& words) {
  const Arguments arguments = stepArguments(compileCommand(), words);
  produce(arguments, [&](const std::string& output) {
    copyFile(arguments.inputs().back(), output);
    return Strings{arguments.inputs().back()};
  });
  return 0;
}

// Objects are sorted because their order in the target follows the last build's times.
int linkStep(Strings words) {
  KeyedLines inputs = readKeyedLines(stepArguments(linkCommand(), words).required("--inputs"));
  std::ranges::sort(inputs["object"]);
  std::ranges::sort(inputs["used"]);
  append(words, readRecordedFlags(inputs["flags"])[""]);
  append(words, inputs["option"]);
  append(words, inputs["object"]);
  for (const std::string& object : inputs["used"]) words.push_back("--if-needed=" + object);
  append(words, inputs["library"]);
  if (!inputs["library"].empty()) words.emplace_back("--keep-registered");
  return runStepAs(linkCommand(), words);
}

int embedStep(Strings words) {
  KeyedLines inputs = readKeyedLines(stepArguments(embedCommand(), words).required("--inputs"));
  append(words, inputs["object"]);
  for (const std::string& library : inputs["library"]) words.push_back("--linked=" + library);
  return runStepAs(embedCommand(), words);
}

}  // namespace

int runCMakeStep(const Strings& words) {
  const std::string step = stepArguments(compileCommand(), words).required("--step");
  if (step == "compile") return compileStep(words);
  if (step == "host") return runStepAs(hostCommand(), words);
  if (step == "flags") return flagsStep(words);
  if (step == "adopt") return adoptStep(words);
  if (step == "link") return linkStep(words);
  if (step == "embed") return embedStep(words);
  fail("unknown step '{}'", step);
}

}  // namespace fatlink
