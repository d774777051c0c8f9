#include "action/job_slots.h"

#include <fcntl.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Threading.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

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
  return openPipe(name.starts_with("fifo:") ? name.substr(std::strlen("fifo:"))
                                            : "/proc/self/fd/" + name.substr(0, name.find(',')));
}

unsigned processorCount() {
  return std::min(llvm::hardware_concurrency().compute_thread_count(), kMaxChildren);
}

// The fourth field of /proc/loadavg starts with the number of runnable threads, this one included.
bool hasIdleProcessor() {
  double load = 0;
  unsigned runnable = 0;
  std::ifstream("/proc/loadavg") >> load >> load >> load >> runnable;
  return runnable <= processorCount();
}

std::optional<JobSlots::Slot> borrowSlot(int jobserver) {
  JobSlots::Slot slot{jobserver};
  const bool free = jobserver < 0 ? hasIdleProcessor() : read(jobserver, &slot.byte, 1) == 1;
  return free ? std::optional(slot) : std::nullopt;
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
  if (!jobs && shared_ < 0 && !jobserverIn(environmentVariable("MAKEFLAGS")).empty())
    warn("make's jobserver is out of reach, so its -j is ignored\n  start the recipe with '+'");
  // A pipe made earlier could get the numbers of one that make has closed, and pass for it.
  if (pipe2(own_.data(), O_NONBLOCK | O_CLOEXEC) != 0)
    fail("cannot create a pipe: {}", std::strerror(errno));
  const unsigned count = jobs.value_or(shared_ < 0 ? processorCount() : 1);
  for (unsigned i = 0; i < count; ++i) giveBack({own_[1]});
  if (shared_ >= 0) return;
  const std::string auth = format("--jobserver-auth=fifo:/proc/{}/fd/{}", getpid(), own_[0]);
  setenv("MAKEFLAGS", auth.c_str(), /*replace=*/1);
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

void runInParallel(size_t count, const std::function<void(size_t)>& work) {
  if (count == 0) return;
  if (count == 1) return work(0);
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  const auto runOne = [&] {
    const size_t index = next++;
    try {
      if (index < count) work(index);
    } catch (const std::exception&) {
      failures[index] = std::current_exception();
      next = count;
    }
  };
  static const int jobserver = openJobserver();
  {
    // One thread looks for slots, so that two never count the same idle processor. Its pause lets
    // the last process that it started show up as runnable, and grows while it finds no slot.
    const std::jthread borrower([&] {
      constexpr std::chrono::milliseconds kShortestPause(5);
      constexpr std::chrono::milliseconds kLongestPause(50);
      std::chrono::milliseconds pause = kShortestPause;
      const size_t most = jobserver < 0 ? processorCount() - 1 : kMaxChildren - 1;
      std::vector<std::jthread> workers;
      while (next < count && workers.size() < most) {
        const std::optional<JobSlots::Slot> slot = borrowSlot(jobserver);
        if (slot)
          workers.emplace_back([&, slot] {
            while (next < count) runOne();
            JobSlots::giveBack(*slot);
          });
        pause = slot ? kShortestPause : std::min(pause + kShortestPause / 5, kLongestPause);
        std::this_thread::sleep_for(pause);
      }
    });
    while (next < count) runOne();
  }
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
}

Outcome runUntilFailure(size_t count, const std::function<Outcome(size_t)>& step) {
  std::vector<Outcome> outcomes(count);
  std::atomic<size_t> firstFailure = count;
  runInParallel(count, [&](size_t i) {
    if (i > firstFailure) return;
    outcomes[i] = step(i);
    if (outcomes[i].status != 0) firstFailure = std::min(firstFailure.load(), i);
  });
  Outcome all;
  for (size_t i = 0; i < count && all.status == 0; ++i) all.append(outcomes[i]);
  return all;
}

}  // namespace fatlink
