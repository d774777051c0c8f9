#include "support/wrappers.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/Regex.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/response_files.h"

namespace fatlink {
namespace {

// A shell sets the four variables that are left out here, and drops any whose name it cannot spell.
// The loader cuts GLIBC_TUNABLES into its parts where it stands.
Strings changesBetween(const Strings& before, const Strings& after) {
  Strings changes;
  for (const std::string& entry : after)
    if (!contains(before, entry)) changes.push_back(entry);
  for (const std::string& entry : before)
    if (const std::string name = entry.substr(0, entry.find('='));
        valuesAfter(after, name + "=").empty())
      changes.push_back(name);
  std::erase_if(changes, [](const std::string& change) {
    const std::string name = change.substr(0, change.find('='));
    return contains({"_", "SHLVL", "PWD", "OLDPWD", "GLIBC_TUNABLES"}, name) ||
           name.find_first_of(".-%") != std::string::npos;
  });
  std::ranges::sort(changes);
  return changes;
}

void observe(const Command& command, int driver, bool isLast, Answer& answer) {
  const Strings argv = readArgumentList(format("/proc/{}/cmdline", driver));
  const Strings environment = readArgumentList(format("/proc/{}/environ", driver));
  std::error_code error;
  const bool isHere = std::filesystem::equivalent(format("/proc/{}/cwd", driver), ".", error);
  if (argv.empty() || environment.empty()) return;
  answer.program = std::filesystem::read_symlink(format("/proc/{}/exe", driver), error);
  answer.arguments = {argv.begin() + 1, argv.end()};
  answer.environment = changesBetween(environmentOf(command), environment);
  answer.isWhole = isHere && isLast;
}

// Appends up to `most` bytes, and returns the process that sent them; nothing at the end.
std::optional<int> receive(int socket, size_t most, std::string& text) {
  std::array<char, 4096> bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  iovec buffer{bytes.data(), std::min(most, bytes.size())};
  msghdr message{.msg_iov = &buffer,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t count = llvm::sys::RetryAfterSignal(-1, recvmsg, socket, &message, 0);
  if (count <= 0) return std::nullopt;
  text.append(bytes.data(), count);
  ucred sender{};
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message))
    std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
  return sender.pid;
}

}  // namespace

Answer askDriver(const Command& command, std::string_view mark, const Strings& harmless) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot create a socket: {}", llvm::sys::StrError());
  const llvm::scope_exit closeOwnEnd([&] { close(ends[0]); });
  const int one = 1;
  setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &one, sizeof one);
  setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &one, sizeof one);  // The kernel's least.
  Child child(command, ends[1], ends[1]);

  Answer answer;
  std::optional<int> sender;
  // Small reads leave the socket nearly full.
  constexpr size_t kSmallRead = 16;
  close(ends[1]);
  do sender = receive(ends[0], kSmallRead, answer.output);
  while (sender && answer.output.find(mark) == std::string::npos);
  const std::string name = fileName(command.argv.front());
  const bool onlyWaits =
      startsWithAny(name, harmless) || contains({"mpicxx", "mpic++", "mpiCC", "mpicc"}, name);
  if (sender) observe(command, *sender, *sender == child.pid() || onlyWaits, answer);
  while (receive(ends[0], SIZE_MAX, answer.output)) continue;
  answer.status = child.wait().status;
  return answer;
}

bool isPlainDriver(const std::string& program) {
  constexpr int kMostScripts = 4;
  static const llvm::Regex kDriver(
      R"(^((.*-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[0-9.]+)?|nvcc|amdllvm|amdclang(\+\+)?|hipcc(\.bin)?|ccache)$)");
  std::optional<std::string> path = findProgram(program);
  for (int depth = 0; path && isFile(*path) && depth <= kMostScripts; ++depth) {
    const Bytes bytes = MappedFile(*path).bytes();
    if (bytes.starts_with("\177ELF")) return kDriver.match(fileName(realPath(*path)));
    Strings lines = trimmedLines(bytes);
    if (lines.empty() || !contains({"#!/bin/sh", "#!/bin/bash", "#!/usr/bin/env bash"}, lines[0]))
      return false;
    std::erase_if(lines, [](const auto& line) { return line.empty() || line.starts_with('#'); });
    llvm::StringRef line = lines.size() == 1 ? llvm::StringRef(lines.front()) : "";
    if (!line.consume_front("exec ") || !line.consume_back(" \"$@\"") || line.trim().empty() ||
        line.find_first_of("$`;&|<>()*?[{~#\\") != std::string::npos)
      return false;
    path = findProgram(splitArguments(line).front());
  }
  return false;
}

}  // namespace fatlink
