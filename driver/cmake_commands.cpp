#include "cmake_commands.h"

#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink {

std::string cmakeDirectory() {
  return directoryOf(directoryOf(executablePath())) + "/lib/cmake/fatlink";
}

int runCMakeCommand(const std::string& name, const Strings& words) {
  if (words.empty()) fail("{} is for fatlink's CMake package", name);
  if (name == "cmake-archs") return runCMakeArchs(words);
  if (name == "cmake-plan") return runCMakePlan(words);
  if (name == "cmake-step") return runCMakeStep(words);
  if (name == "cmake-listings") return runCMakeListings(words);
  fail("unknown command '{}'\n  'fatlink --help' lists the commands", name);
}

KeyedLines readKeyedLines(const std::string& path) {
  KeyedLines lines;
  for (const std::string& line : split(readFile(path), "\n"))
    if (const size_t space = line.find(' '); space < line.size() - 1)
      lines[line.substr(0, space)].push_back(line.substr(space + 1));
  return lines;
}

std::string guardFileOf(const std::string& folder, const std::string& source) {
  return format("{}/guards/{}", folder, hashOf({absolutePath(source)}));
}

std::map<std::string, Strings> readRecordedFlags(const Strings& records) {
  std::map<std::string, Strings> flags;
  for (const std::string& record : records) {
    KeyedLines lines = readKeyedLines(record);
    flags[join(lines["source"], "")] = lines["flag"];
  }
  return flags;
}

}  // namespace fatlink
