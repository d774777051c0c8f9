#include "admission/jobserver.h"

#include <fcntl.h>
#include <llvm/ADT/StringExtras.h>

#include <filesystem>

#include "support/error.h"
#include "support/process.h"
#include "support/process_tree.h"

namespace fatlink {
namespace {

// Opened anew, so that reads can be non-blocking here and stay blocking for make.
int openPipe(const std::string& path) {
  std::error_code missing;
  if (!std::filesystem::is_fifo(path, missing)) return -1;
  return open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

// The two numbers may since have been given to other files.
int openPipeOf(const std::string& process, const Strings& ends) {
  const auto pathOf = [&](const std::string& end) {
    return format("/proc/{}/fd/{}", process, end);
  };
  std::error_code missing;
  const auto pipeAt = [&](const std::string& end) {
    return std::filesystem::read_symlink(pathOf(end), missing);
  };
  return ends.size() == 2 && pipeAt(ends[0]) == pipeAt(ends[1]) ? openPipe(pathOf(ends[0])) : -1;
}

}  // namespace

MakeFlags MakeFlags::parse(std::string_view text) {
  MakeFlags flags;
  const Strings words = split(text, " ");
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {  // Variables follow "--".
    llvm::StringRef word = words[i];
    if (word.consume_front("--jobserver-auth=") || word.consume_front("--jobserver-fds=")) {
      flags.jobserver = word;
    } else if (word.consume_front("-j") || word.consume_front("--jobs")) {
      word.consume_front("=");
      if (word.empty() && i + 1 < words.size()) word = words[i + 1];
      if (unsigned jobs = 0; llvm::to_integer(word, jobs, 10) && jobs != 0) flags.jobs = jobs;
    }
  }
  return flags;
}

MakeFlags MakeFlags::ofEnvironment() { return parse(environmentVariable("MAKEFLAGS")); }

// Before 4.4, make closes the pipe for a recipe that does not start with '+', as those of CMake do
// not. make itself still has it open.
int MakeFlags::openJobserver() const {
  if (jobserver.empty()) return -1;
  if (llvm::StringRef path = jobserver; path.consume_front("fifo:")) return openPipe(path.str());
  const Strings ends = split(jobserver, ",");
  if (const int inherited = openPipeOf("self", ends); inherited >= 0) return inherited;
  for (const int pid : ancestors())
    if (contains({"make", "gmake"}, stateOfProcess(pid).name))
      return openPipeOf(std::to_string(pid), ends);
  return -1;
}

}  // namespace fatlink
