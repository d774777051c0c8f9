#include "admission/job_slots.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#include "admission/jobserver.h"
#include "admission/ledger.h"
#include "admission/machine.h"
#include "admission/policy.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/process.h"

namespace fatlink {
namespace {

std::atomic<unsigned> mostSlots = 0;  // By the command's own flags.
std::atomic<unsigned> borrowedSlots = 0;

struct Lender {
  int jobserver;
  unsigned most;
};

// make's -j1 comes without a jobserver. One that is out of reach counts as that, as in make itself.
Lender findLender() {
  const MakeFlags make = MakeFlags::ofEnvironment();
  if (const int pipe = make.openJobserver(); pipe >= 0) return {pipe, kMaxChildren};
  return {-1, make.jobserver.empty() ? make.jobs.value_or(kMaxChildren) : 1};
}

const Lender& lender() {
  static const Lender found = findLender();
  return found;
}

// The load is that of the whole machine, of which a container may have a part. So a number from the
// user overrides it.
bool hasIdleJob(unsigned unseen) {
  if (mostSlots == 0 && !userLimits().jobs && std::cmp_less_equal(idleProcessors(), unseen))
    return false;
  const Entry further = entryOfThisProcess();
  return Policy(further, Ledger::instance().entries(), userLimits())
      .takesOnlyIdleJobs(usableProcessors());
}

unsigned slotsOfCommand() {
  if (isInsideStep()) return 1;
  const unsigned most = std::min(lender().most, mostSlots == 0 ? kMaxChildren : mostSlots.load());
  return lender().jobserver >= 0 ? most : std::min(most, userLimits().jobsOrProcessors());
}

}  // namespace

void limitSlotsOfCommand(unsigned most) { mostSlots = most; }

BorrowedSlot borrowSlot(unsigned unseen) {
  JobSlots::Slot slot{lender().jobserver};
  if (++borrowedSlots >= slotsOfCommand() ||
      !(slot.pipe < 0 ? hasIdleJob(unseen) : read(slot.pipe, &slot.byte, 1) == 1)) {
    --borrowedSlots;
    return nullptr;
  }
  return {new JobSlots::Slot(slot), [](const JobSlots::Slot* taken) {
            JobSlots::giveBack(*taken);
            --borrowedSlots;
            delete taken;
          }};
}

JobSlots::JobSlots(std::optional<unsigned> jobs, Fanning fanning) {
  constexpr unsigned kSlotsForFarm = 100;
  if (!jobs) {
    const Lender make = findLender();
    shared_ = make.jobserver;
    const unsigned wanted = std::max(userLimits().jobsOrProcessors(),
                                     fanning == Fanning::AllAtOnce ? kSlotsForFarm : 0);
    jobs = shared_ >= 0 ? 1 : std::min(make.most, wanted);
    if (shared_ < 0 && !MakeFlags::ofEnvironment().jobserver.empty())
      warn(
          "make's jobserver is out of reach, so one step runs at a time\n  start the recipe with "
          "'+'");
  }
  // A pipe made earlier could get the numbers of one that make has closed, and pass for it.
  if (pipe2(own_.data(), O_NONBLOCK | O_CLOEXEC) != 0)
    fail("cannot create a pipe: {}", std::strerror(errno));
  for (unsigned i = 0; i < *jobs; ++i) giveBack({own_[1]});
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

void runInParallel(size_t count, const std::function<void(size_t)>& work, Fanning fanning) {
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
  const size_t most = slotsOfCommand() - 1;
  if (fanning == Fanning::AllAtOnce) {
    std::vector<std::jthread> workers(count);
    for (std::jthread& worker : workers) worker = std::jthread(runOne);
  } else {
    // One thread looks for slots, so that two never count the same idle processor. Its pause lets
    // the last process that it started show up as runnable, and grows while it finds no slot.
    const std::jthread borrower([&] {
      constexpr std::chrono::milliseconds kShortestPause(5);
      constexpr std::chrono::milliseconds kLongestPause(50);
      std::chrono::milliseconds pause = kShortestPause;
      std::vector<std::jthread> workers;
      while (next < count && workers.size() < most) {
        BorrowedSlot slot = borrowSlot();
        pause = slot ? kShortestPause : std::min(pause + kShortestPause / 5, kLongestPause);
        if (slot)
          workers.emplace_back([&, slot = std::move(slot)]() mutable {
            while (next < count) runOne();
            slot.reset();
          });
        std::this_thread::sleep_for(pause);
      }
    });
    while (next < count) runOne();
  }
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
}

Outcome runUntilFailure(size_t count, const std::function<Outcome(size_t)>& step, Fanning fanning) {
  std::vector<Outcome> outcomes(count);
  std::atomic<size_t> firstFailure = count;
  runInParallel(
      count,
      [&](size_t i) {
        if (i > firstFailure) return;
        outcomes[i] = step(i);
        if (outcomes[i].status != 0) firstFailure = std::min(firstFailure.load(), i);
      },
      fanning);
  Outcome all;
  for (size_t i = 0; i < count && all.status == 0; ++i) all.append(outcomes[i]);
  return all;
}

}  // namespace fatlink
