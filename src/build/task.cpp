#include "build/task.h"

#include <filesystem>

#include "support/depfile.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink {
namespace {

// Far below any system's limit on a command line.
constexpr size_t kLongestCommandLine = 32'000;

std::string recordOf(const Task& task) { return task.output + ".inputs"; }
std::string argumentFileOf(const Task& task) { return task.output + ".arguments"; }

// Relative paths among the arguments mean other files in another working folder. The output
// counts too: a step that outlives a killed build may replace it later.
std::string keyOf(const Task& task) {
  return hashOf({hashOf(task.arguments), absolutePath("."), executablePath(), task.environment,
                 stampOf(task.output)});
}

Command shortCommandOf(const Task& task, const Strings& extra) {
  if (join(task.arguments, " ").size() <= kLongestCommandLine) return commandOf(task, extra);
  writeFile(argumentFileOf(task), formatResponseFile(task.arguments));
  return commandOf({.arguments = {"@" + argumentFileOf(task)}}, extra);
}

}  // namespace

std::string depfileOf(const Task& task) { return task.output + ".d"; }

bool isUpToDate(const Task& task, const Stamper& stamp) {
  return isFile(task.output) && (!task.hasDepfile || isFile(depfileOf(task))) &&
         unchangedFiles(recordOf(task), keyOf(task), stamp);
}

Command commandOf(const Task& task, const Strings& extra) {
  Command command{{executablePath()}};
  append(command.words, task.arguments);
  append(command.words, extra);
  return command;
}

Outcome runTask(const Task& task, const Strings& extra, const Stamper& stamp) {
  makeDirectories(directoryOf(task.output));
  std::filesystem::remove(recordOf(task));
  const int64_t startedAt = fileClockNow();
  Outcome outcome = execute(shortCommandOf(task, extra), Output::Capture);
  if (outcome.status == 0)
    recordFiles(recordOf(task), filesReadBy(task), startedAt, keyOf(task), stamp);
  return outcome;
}

Strings filesReadBy(const Task& task) {
  Strings files = task.hasDepfile ? parseDepfile(readFile(depfileOf(task))) : Strings();
  append(files, task.inputs);
  return files;
}

}  // namespace fatlink
