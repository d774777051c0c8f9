#include "build/job_slots.h"

#include <fcntl.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Threading.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "support/error.h"
#include "support/interrupt.h"
#include "support/process.h"

namespace fatlink {
namespace {

// Opened anew, so that reads can be non-blocking here and stay blocking for make.
int openPipe(const std::string& path) {
  std::error_code missing;
  if (!std::filesystem::is_fifo(path, missing)) return -1;
  return open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

int openJobserver() {
  const std::string name = jobserverIn(environmentVariable("MAKEFLAGS"));
  if (name.empty()) return -1;
  const int pipe =
      openPipe(name.starts_with("fifo:") ? name.substr(std::strlen("fifo:"))
                                         : "/proc/self/fd/" + name.substr(0, name.find(',')));
  if (pipe < 0)
    warn("make's jobserver is out of reach, so its -j is ignored\n  start the recipe with '+'");
  return pipe;
}

}  // namespace

std::string jobserverIn(std::string_view makeFlags) {
  std::string name;
  for (const std::string& flag : split(makeFlags, " ")) {
    if (flag == "--") break;  // Variables follow.
    if (flag.starts_with("--jobserver-auth=") || flag.starts_with("--jobserver-fds="))
      name = flag.substr(flag.find('=') + 1);
  }
  return name;
}

JobSlots::JobSlots(std::optional<unsigned> jobs) : shared_(jobs ? -1 : openJobserver()) {
  // Only now: it might otherwise get the numbers of a pipe that make has closed.
  if (pipe2(own_.data(), O_NONBLOCK | O_CLOEXEC) != 0)
    fail("cannot create a pipe: {}", std::strerror(errno));
  const unsigned processors = llvm::hardware_concurrency().compute_thread_count();
  const unsigned count = jobs.value_or(shared_ < 0 ? std::min(processors, kMaxChildren) : 1);
  for (unsigned i = 0; i < count; ++i) giveBack({own_[1]});
}

JobSlots::~JobSlots() {
  for (const int end : own_) close(end);
  if (shared_ >= 0) close(shared_);
}

JobSlots::Slot JobSlots::take() const {
  std::array<pollfd, 2> pipes{{{own_[0], POLLIN, 0}, {shared_, POLLIN, 0}}};
  for (;;) {
    char byte = 0;
    if (read(own_[0], &byte, 1) == 1) return {own_[1], byte};
    if (read(shared_, &byte, 1) == 1) return {shared_, byte};
    poll(pipes.data(), pipes.size(), -1);
  }
}

void JobSlots::giveBack(Slot slot) { std::ignore = write(slot.pipe, &slot.byte, 1); }

}  // namespace fatlink
