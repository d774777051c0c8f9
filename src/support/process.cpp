#include "support/process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

std::string quoteForShell(const std::string& argument) {
  const auto plain = [](char c) { return llvm::isAlnum(c) || std::strchr("+,-./:=@_", c); };
  if (!argument.empty() && std::ranges::all_of(argument, plain)) return argument;
  std::string quoted = "'";
  for (const char c : argument) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::vector<char*> pointersTo(const Strings& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int spawn(const Command& command, int output, int errors) {
  stopIfInterrupted();
  const std::string& name = command.argv.front();
  const std::optional<std::string> program = findProgram(name);
  if (!program) fail("cannot run {}: there is no such program", name);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output >= 0) posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (errors >= 0) posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  if (!command.directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  pid_t pid = 0;
  const std::string path = command.directory.empty() ? *program : absolutePath(*program);
  const int error =
      posix_spawn(&pid, path.c_str(), &actions, nullptr, pointersTo(command.argv).data(),
                  pointersTo(environmentOf(command)).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run {}: {}", name, std::strerror(error));
  return pid;
}

}  // namespace

std::string spell(const Command& command) {
  Strings argv = command.environment;
  for (const std::string& argument : command.argv) argv.push_back(quoteForShell(argument));
  return join(argv, " ");
}

Strings environmentOf(const Command& command) {
  Strings all;
  for (char** entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
  // A compiler spends about 5% of its time on page faults. glibc's manual has these under "Memory
  // Allocation Tunables": they grow the heap by 16 MiB at a time, in huge pages.
  if (std::getenv("GLIBC_TUNABLES") == nullptr)
    all.emplace_back("GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216");
  for (const std::string& setting : command.environment) {
    const std::string start = setting.substr(0, setting.find('=')) + "=";
    std::erase_if(all, [&](const std::string& entry) { return entry.starts_with(start); });
    if (setting.starts_with(start)) all.push_back(setting);
  }
  return all;
}

void Outcome::append(const Outcome& next) {
  *this = {next.status, output + next.output, next.tool, cpuMicroseconds + next.cpuMicroseconds,
           std::max(peakBytes, next.peakBytes)};
}

void expectSuccess(const Outcome& outcome, const std::string& task) {
  if (outcome.status == 0) return;
  std::fputs(outcome.output.c_str(), stderr);
  if (outcome.status < 0) fail("cannot {}: {} crashed or was killed", task, outcome.tool);
  fail("cannot {}: {} exited with status {}", task, outcome.tool, outcome.status);
}

Child::Child(const Command& command, int output, int errors)
    : tool_(fileName(command.argv.front())), pid_(spawn(command, output, errors)), watched_(pid_) {}

void Child::awaitEnd() const {
  siginfo_t ignored;
  llvm::sys::RetryAfterSignal(-1, waitid, P_PID, pid_, &ignored, WEXITED | WNOWAIT);
}

Outcome Child::wait() {
  int status = 0;
  rusage usage{};
  const bool ended = llvm::sys::RetryAfterSignal(-1, wait4, pid_, &status, 0, &usage) == pid_;
  stopIfInterrupted();
  Outcome outcome{!ended              ? -1
                  : WIFEXITED(status) ? WEXITSTATUS(status)
                                      : -WTERMSIG(status),
                  "", tool_};
  outcome.peakBytes = uint64_t{1024} * usage.ru_maxrss;
  for (const timeval& time : {usage.ru_utime, usage.ru_stime})
    outcome.cpuMicroseconds += (time.tv_sec * 1'000'000) + time.tv_usec;
  return outcome;
}

Outcome execute(const Command& command, Output output) {
  if (output == Output::Inherit) return Child(command, -1, -1).wait();
  const MemoryFile log;
  Outcome outcome = Child(command, log.descriptor(), log.descriptor()).wait();
  outcome.output = log.contents();
  return outcome;
}

// With this variable, the loader lists the libraries instead of running the program (ld.so(8)).
Strings librariesLoadedBy(Command command) {
  command.environment.emplace_back("LD_TRACE_LOADED_OBJECTS=1");
  Strings paths;
  for (const std::string& line : trimmedLines(execute(command, Output::Capture).output)) {
    const llvm::StringRef path = llvm::StringRef(line).split(" => ").second.rsplit(" (").first;
    if (!path.empty()) paths.push_back(path.str());
  }
  return paths;
}

void becomeProgram(const Strings& argv) {
  execvp(argv.front().c_str(), pointersTo(argv).data());
  fail("cannot run {}: {}", argv.front(), std::strerror(errno));
}

std::optional<std::string> findProgram(const std::string& name, const Strings& directories) {
  if (name.empty()) return std::nullopt;
  const std::vector<llvm::StringRef> paths(directories.begin(), directories.end());
  const llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name, paths);
  if (!found || !llvm::sys::fs::can_execute(*found)) return std::nullopt;
  return *found;
}

std::string environmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string trimmedVariable(const char* name) {
  return llvm::StringRef(environmentVariable(name)).trim().str();
}

std::string fileNamedBy(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    const std::string path = trimmedVariable(name);
    if (!path.empty() && !isFile(path)) fail("{} names {}, which is no file", name, path);
    if (!path.empty()) return absolutePath(path);
  }
  return "";
}

bool isSwitchedOn(const char* variable) {
  return !contains({"", "0", "false", "no", "off"},
                   llvm::StringRef(trimmedVariable(variable)).lower());
}

}  // namespace fatlink
