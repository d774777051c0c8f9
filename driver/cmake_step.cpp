// The command of the FATLINK language, and of the steps that follow it.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <thread>

#include "build/timings.h"
#include "cmake_commands.h"
#include "step.h"
#include "support/archive.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

Arguments stepArguments(const DriverCommand& command, const Strings& words) {
  const Options own{
      {"--step", "NAME"}, {"--folder", "DIR"}, {"--inputs", "FILE"}, {"--show-includes"}};
  return {words, command.options + own, command.otherFlags};
}

int runStepAs(const DriverCommand& command, const Strings& words) {
  const Arguments arguments = stepArguments(command, words);
  const int64_t start = microsecondsNow();
  const int status = command.run(arguments);
  recordStep(command.name, arguments, start);
  return status;
}

// Make has no job pools. So each compile takes one of the locks in the library's folder `slots`,
// if it has any, and keeps it until the process ends. Only the first in line polls.
void waitForSlot(const std::string& folder) {
  if (!isFile(folder + "/slots/count")) return;
  const int count = std::stoi(readFile(folder + "/slots/count"));
  const auto lock = [&](const std::string& name, int how) {
    const std::string path = format("{}/slots/{}", folder, name);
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

// Runs a compile, and adds `alsoRead` to what it depends on. With --show-includes that goes to
// standard output, in the form that Ninja reads.
int runWithDependencies(const DriverCommand& command, Strings words, const Strings& alsoRead) {
  const bool show = stepArguments(command, words).has("--show-includes");
  if (show) append(words, {"-MF", stepArguments(command, words).value("-o") + ".d", "-MT", "o"});
  const int status = runStepAs(command, words);

  const Arguments arguments = stepArguments(command, words);
  const std::string depfile = arguments.value("-MF");
  if (depfile.empty() || arguments.has("--dry-run")) return status;
  Strings files = parseDepfile(readFile(depfile));
  append(files, alsoRead);
  if (show) {
    for (const std::string& file : files) std::printf("Note: including file: %s\n", file.c_str());
    std::filesystem::remove(depfile);
  } else {
    updateFile(depfile, formatDepfile(arguments.value("-MT"), files, false));
  }
  return status;
}

int compileStep(Strings words) {
  const Arguments arguments = stepArguments(compileCommand(), words);
  const std::string guard = guardFileOf(arguments.value("--folder"), arguments.onlyInput("source"));
  if (arguments.has("--guard") || !isFile(guard))
    return runWithDependencies(compileCommand(), words, {});
  words.push_back("--guard=" + readFile(guard));
  return runWithDependencies(compileCommand(), words, {guard});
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
  const auto isArchiveFile = [](const auto& path) { return isArchive(MappedFile(path).bytes()); };
  if (std::ranges::any_of(inputs["library"], isArchiveFile))
    words.emplace_back("--keep-registered");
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
  const Arguments arguments = stepArguments(compileCommand(), words);
  const std::string step = arguments.required("--step");
  if (step == "compile" || step == "host") waitForSlot(arguments.value("--folder"));
  if (step == "compile") return compileStep(words);
  if (step == "host") return runWithDependencies(hostCommand(), words, {});
  if (step == "flags") return flagsStep(words);
  if (step == "adopt") return adoptStep(words);
  if (step == "link") return linkStep(words);
  if (step == "embed") return embedStep(words);
  fail("unknown step '{}'", step);
}

}  // namespace fatlink
