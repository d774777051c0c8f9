// The command of the FATLINK language, and of the steps that follow it.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>
#include <thread>

#include "cmake_commands.h"
#include "plan/cmake.h"
#include "plan/timings.h"
#include "step.h"
#include "support/argv.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

Arguments stepArguments(const DriverCommand& command, const Strings& argv) {
  const Options own{{"--step", "NAME"},       {"--inputs", "FILE"},      {"--object", "FILE"},
                    {"--order", "LIST"},      {"--used", "FILE"},        {"--link-input", "FILE"},
                    {"--fat-binary", "FILE"}, {"--has-images"},          {"--flags", "RECORD"},
                    {"--status", "TEXT"},     {"--cxx-options", "FILE"}, {"--show-includes"}};
  return {argv, command.options + own, command.otherFlags};
}

int runStepAs(const DriverCommand& command, const Strings& argv) {
  const Arguments arguments = stepArguments(command, argv);
  const int64_t start = microsecondsNow();
  const int status = command.run(arguments);
  recordStep(command.name, arguments, start);
  return status;
}

// Make has no job pools. So each compile takes one of the locks in the library's directory `slots`,
// if it has any, and keeps it until the process ends. Only the first in line polls.
void waitForSlot(const std::string& directory) {
  if (!isFile(directory + "/slots/count")) return;
  const int count = std::stoi(readFile(directory + "/slots/count"));
  const auto lock = [&](const std::string& name, int how) {
    const std::string path = format("{}/slots/{}", directory, name);
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file >= 0 && flock(file, how) == 0) return file;
    const int cause = errno;
    stopIfInterrupted();
    if (cause != EWOULDBLOCK) fail("cannot lock {}: {}", path, std::strerror(cause));
    close(file);
    return -1;
  };
  const int line = lock("line", LOCK_EX);
  for (int slot = 0; lock(std::to_string(slot), LOCK_EX | LOCK_NB) < 0; slot = (slot + 1) % count)
    if (slot == count - 1) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  close(line);
}

// Runs a step of the FATLINK language, and counts `alsoRead` among what it has read. With
// --show-includes those files go to standard output, in the form that Ninja reads.
int runWithDependencies(const DriverCommand& command, Strings argv, const std::string& alsoRead) {
  const Arguments given = stepArguments(command, argv);
  const bool show = given.has("--show-includes");
  const std::string depfile = show ? given.value("-o") + ".d" : given.value("-MF");
  if (show) append(argv, {"-MF", depfile, "-MT", "o"});
  const int status = runStepAs(command, argv);
  if (depfile.empty() || given.has("--dry-run")) return status;

  const Strings files = parseDepfile(readFile(depfile)) + Strings{alsoRead};
  if (show) {
    for (const std::string& file : files) std::printf("Note: including file: %s\n", file.c_str());
    std::filesystem::remove(depfile);
  } else {
    updateFile(depfile, formatDepfile(given.value("-MT"), files, false));
  }
  return status;
}

int compileStep(const DriverCommand& command, const Arguments& given, const Strings& argv) {
  const std::string directory = given.required("--work-dir");
  const std::string own =
      sourceArgumentsFile(directory, given.value("--step"), given.onlyInput("source"));
  waitForSlot(directory);
  return runWithDependencies(command, withOwnArguments(argv, readArgumentLines(own)), own);
}

// The step's source holds the name of the source whose flags these are, if any.
int recordFlags(const Arguments& arguments) {
  const std::string source = arguments.onlyInput("source");
  if (readFile(source).empty())
    warnOfCxxOptions(readArgumentLines(arguments.value("--cxx-options")), arguments.flags(),
                     vendorOfArchs(arguments.values("--arch")).compiler.flagTable());
  produce(arguments, [&](const std::string& output) {
    writeFile(output, formatFlagRecord(readFile(source), arguments.compilerFlags()));
    return Strings{source};
  });
  return 0;
}

int flagsStep(const Arguments& given, const Strings& argv) {
  DriverCommand command = compileCommand();
  command.run = recordFlags;
  return runWithDependencies(command, argv, given.value("--cxx-options"));
}

// An OBJECT library offers only the objects that it has compiled itself.
int adoptStep(const Arguments& arguments) {
  produce(arguments, [&](const std::string& output) {
    copyFile(arguments.inputs().back(), output);
    return Strings{arguments.inputs().back()};
  });
  return 0;
}

// An archive may be among DEVICE_LIBRARIES and on the link line too.
Strings distinctFiles(Strings files) {
  std::set<std::string> seen;
  std::erase_if(files, [&](const auto& file) { return !seen.insert(realPath(file)).second; });
  return files;
}

int linkStep(Strings argv) {
  const Arguments given = stepArguments(linkCommand(), argv);
  const Strings flags = readFlagRecords(given.values("--flags"))[""];
  argv.insert(argv.begin(), flags.begin(), flags.end());
  append(argv, inPlanOrder(given.values("--object"), given.value("--order")));
  const Strings linkInputs = distinctFiles(given.values("--link-input"));
  append(argv, argumentsToLink(linkInputs));
  // Another library's objects come in the order of its last build's times.
  Strings used = given.values("--used");
  std::ranges::sort(used);
  const Strings all = distinctFiles(linkInputs + used);
  for (size_t i = linkInputs.size(); i < all.size(); ++i) argv.push_back("--if-needed=" + all[i]);
  return runStepAs(linkCommand(), argv);
}

int embedStep(Strings argv) {
  const Arguments given = stepArguments(embedCommand(), argv);
  const Strings linkInputs = distinctFiles(given.values("--link-input"));
  if (given.has("--has-images") || !linkInputs.empty())
    argv.insert(argv.begin(), given.value("--fat-binary"));
  return runStepAs(embedCommand(), argv + argumentsToEmbed(linkInputs, {}));
}

// Adds the arguments in the files that --inputs names, which may name further ones.
Strings withInputs(Strings argv) {
  for (const std::string& file : valuesAfter(argv, "--inputs="))
    append(argv, withInputs(readArgumentLines(file)));
  return argv;
}

}  // namespace

int runCMakeStep(const Strings& argv) {
  const Arguments arguments = stepArguments(compileCommand(), argv);
  const std::string step = arguments.required("--step");
  const Strings all = withInputs(argv);
  if (step == "compile") return compileStep(compileCommand(), arguments, all);
  if (step == "host") return compileStep(hostCommand(), arguments, all);
  if (step == "object") return compileStep(objectCommand(), arguments, all);
  if (step == "flags") return flagsStep(arguments, all);
  if (step == "adopt") return adoptStep(arguments);
  if (step == "link") return linkStep(all);
  if (step == "bundle") return runStepAs(bundleCommand(), all);
  if (step == "embed") return embedStep(all);
  fail("unknown step '{}'", step);
}

}  // namespace fatlink
