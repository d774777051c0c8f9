#include "plan/task.h"

#include <filesystem>

#include "support/archive.h"
#include "support/depfile.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink {
namespace {

// Far below any system's limit on a command line.
constexpr size_t kLongestCommandLine = 32'000;

std::string recordOf(const Task& task) { return task.output + ".inputs"; }
std::string argumentFileOf(const Task& task) { return task.output + ".arguments"; }

// Relative paths among the arguments mean other files in another working directory. The output
// counts too: a step that outlives a killed build may replace it later.
std::string keyOf(const Task& task) {
  return hashOf({hashOf(task.arguments), absolutePath("."), executablePath(), task.toolchain,
                 statusOf(task.output)}) +
         "\n";
}

Command shortCommandOf(const Task& task, const Strings& extra) {
  if (join(task.arguments, " ").size() <= kLongestCommandLine) return commandOf(task, extra);
  writeFile(argumentFileOf(task), formatResponseFile(task.arguments));
  return commandOf({.arguments = {"@" + argumentFileOf(task)}}, extra);
}

}  // namespace

std::string depfileOf(const Task& task) { return task.output + ".d"; }

bool isUpToDate(const Task& task, InputChecker& checker) {
  if (!isFile(recordOf(task)) || (task.hasDepfile && !isFile(depfileOf(task)))) return false;
  const std::string record = readFile(recordOf(task));
  const std::string key = keyOf(task);
  return record.starts_with(key) && checker.unchanged(record.substr(key.size()));
}

Command commandOf(const Task& task, const Strings& extra) {
  Command command{{executablePath()}};
  append(command.argv, task.arguments);
  append(command.argv, extra);
  return command;
}

Outcome runTask(const Task& task, const Strings& extra, const IncludePath& includePath) {
  makeDirectories(directoryOf(task.output));
  std::filesystem::remove(recordOf(task));
  const int64_t startedAt = nanosecondsNow();
  Outcome outcome = execute(shortCommandOf(task, extra), Output::Capture);
  if (outcome.status == 0)
    updateFile(recordOf(task), keyOf(task) + recordInputs(filesReadBy(task), startedAt, includePath,
                                                          Compare::Status));
  return outcome;
}

Strings filesReadBy(const Task& task) {
  Strings files = task.hasDepfile ? parseDepfile(readFile(depfileOf(task))) : Strings();
  append(files, task.inputs);
  for (const std::string& input : task.inputs)
    if (isFile(input)) append(files, filesOfThinArchive(input));
  return files;
}

}  // namespace fatlink
