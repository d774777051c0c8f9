#include "support/process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

std::string shellWord(const std::string& word) {
  const auto plain = [](char c) { return llvm::isAlnum(c) || std::strchr("+,-./:=@_", c); };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::vector<llvm::StringRef> environmentWith(const Strings& settings) {
  std::vector<llvm::StringRef> all(settings.begin(), settings.end());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = llvm::StringRef(*entry).split('=').first.str() + "=";
    if (std::ranges::none_of(settings, [&](const auto& set) { return set.starts_with(name); }))
      all.emplace_back(*entry);
  }
  return all;
}

int spawnAndWait(const Command& command, llvm::ArrayRef<std::optional<llvm::StringRef>> streams) {
  const std::string& name = command.words.front();
  const std::optional<std::string> program = findProgram(name);
  if (!program) fail("cannot run {}: there is no such program", name);
  const std::vector<llvm::StringRef> words(command.words.begin(), command.words.end());
  std::string why;
  const llvm::sys::ProcessInfo child = llvm::sys::ExecuteNoWait(
      *program, words, environmentWith(command.environment), streams, 0, &why);
  if (child.Pid == llvm::sys::ProcessInfo::InvalidPid) fail("cannot run {}: {}", name, why);
  const WatchedChild watched(child.Pid);
  return llvm::sys::Wait(child, std::nullopt).ReturnCode;
}

}  // namespace

std::string spell(const Command& command) {
  Strings words = command.environment;
  for (const std::string& word : command.words) words.push_back(shellWord(word));
  return join(words, " ");
}

Outcome execute(const Command& command, Output output) {
  stopIfInterrupted();
  Outcome outcome;
  if (output == Output::Capture) {
    const TempDir temp(/*keep=*/false);
    const std::string log = temp.file("output");
    outcome.status = spawnAndWait(command, {std::nullopt, log, log});
    outcome.output = readFile(log);
  } else {
    outcome.status = spawnAndWait(command, {});
  }
  stopIfInterrupted();
  return outcome;
}

std::optional<std::string> findProgram(const std::string& name, const Strings& folders) {
  if (name.empty()) return std::nullopt;
  const std::vector<llvm::StringRef> paths(folders.begin(), folders.end());
  const llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name, paths);
  if (!found || !llvm::sys::fs::can_execute(*found)) return std::nullopt;
  return *found;
}

std::string environmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace fatlink
