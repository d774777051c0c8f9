#include "admission/step.h"

#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <thread>
#include <utility>

#include "admission/machine.h"
#include "admission/policy.h"
#include "admission/trace.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process_tree.h"
#include "support/sizes.h"

namespace fatlink {
namespace {

using Verdict = Policy::Verdict;

constexpr std::string_view kDone = "done";
constexpr std::string_view kEndedForMemory = "ended for memory";
constexpr std::string_view kKilled = "killed";

// Between two samples, in microseconds. The pause is shorter the less memory is left.
constexpr uint64_t kShortestWatch = 10'000;
constexpr uint64_t kLongestWatch = 100'000;
constexpr uint64_t kFastestGrowth = 2000;  // In bytes a microsecond.

// After this many, a step keeps the age of its first run, so that it cannot be the youngest for
// ever.
constexpr unsigned kRepeatsAsYoungest = 3;

// Returns whether the request came first.
bool sleepUnlessStopped(const std::stop_token& stop, uint64_t microseconds) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::microseconds(microseconds),
                                         [] { return false; });
  return stop.stop_requested();
}

// A shell reports a child that SIGKILL ended as 137. The drivers of GCC, clang and nvcc only say
// so, perhaps in another language, and then the kernel's count tells.
bool wasKilled(int status, std::string_view messages, uint64_t killsBefore) {
  const auto isSaid = [&](const char* text) { return messages.find(text) != std::string::npos; };
  return status == -SIGKILL || status == 128 + SIGKILL ||
         std::ranges::any_of(
             std::array{": Killed signal terminated program", "unable to execute command: Killed",
                        "died due to signal 9"},
             isSaid) ||
         killsForMemory() != killsBefore;
}

}  // namespace

std::string StepLabel::step() const { return target.empty() ? name : name + " for " + target; }

std::string StepLabel::title() const { return subject.empty() ? step() : subject + ": " + step(); }

Step::Step(StepLabel label, std::optional<Profile> last, Reporter reporter)
    : label_(std::move(label)), last_(last), reporter_(std::move(reporter)) {}

Step::~Step() {
  try {
    if (reporter_ && firstStart_ != 0) reporter_(report_);
  } catch (const Error&) {
    reporter_ = nullptr;  // Only an interruption throws, and the command is ending anyway.
  }
}

// Profiles are those of one thread.
void Step::updateForecast(const Policy& policy) {
  std::optional<Profile> known = last_ ? last_ : Ledger::instance().profileOf(entry_.kind);
  if (!known) known = policy.guess();
  known->peak *= entry_.jobs;
  entry_.forecast = curve_.forecast(*known, leastBytes_);
}

// The step says that it runs, and only then looks again. So of two that saw the same room, at least
// one sees the other, and steps back.
bool Step::tryToStart(std::span<const Entry> others) {
  Ledger& ledger = Ledger::instance();
  const auto verdictAmong = [&](std::span<const Entry> entries) {
    const Policy policy(entry_, entries, userLimits());
    const Verdict forJob = policy.jobVerdict(usableProcessors());
    if (forJob != Verdict::Start) return forJob;
    updateForecast(policy);
    return policy.verdict(usableProcessors(), spareMemory());
  };
  Verdict verdict = verdictAmong(others);
  if (verdict == Verdict::Start) {
    Entry running = entry_;
    running.state = Entry::Running;
    ledger.publish(running);
    verdict = verdictAmong(ledger.entries(entry_.place));
  }
  const Entry::State before = entry_.state;
  if (verdict == Verdict::Start) entry_.state = Entry::Running;
  if (verdict == Verdict::NoMemory) entry_.state = Entry::WaitingForMemory;
  if (verdict == Verdict::NoJob && before != Entry::Resuming) entry_.state = Entry::Waiting;
  ledger.publish(entry_);
  if (entry_.state != before) ledger.announceChange();
  return verdict == Verdict::Start;
}

void Step::queueUp(std::unique_lock<std::mutex>& lock, Entry::State state) {
  Ledger& ledger = Ledger::instance();
  const uint64_t start = monotonicMicroseconds();
  entry_.state = state;
  ledger.publish(entry_);
  for (bool isFirst = true; entry_.state != Entry::Free; isFirst = false) {
    const uint32_t seen = ledger.generation();
    const std::vector<Entry> others = ledger.entries(entry_.place);
    if (tryToStart(others)) {
      if (isFirst) return;
      break;
    }
    // Every change would otherwise wake all of a long queue.
    const size_t rounds =
        Policy(entry_, others, userLimits()).placeInQueue() / userLimits().jobsOrProcessors();
    lock.unlock();
    if (rounds < 2)
      ledger.awaitChange(seen);
    else
      std::this_thread::sleep_for(
          std::chrono::microseconds(std::min(rounds * kShortestWatch, kLongestWatch)));
    lock.lock();
    stopIfInterrupted();
  }
  const uint64_t end = monotonicMicroseconds();
  report_.waitedMicroseconds += end - start;
  if (entry_.state == Entry::Running)
    traceStep(entry_.place, {"waiting", "wait", start, end, {{"step", label_.title()}}});
}

void Step::takeIdleJobs(unsigned mostThreads) {
  Ledger& ledger = Ledger::instance();
  while (entry_.jobs < mostThreads) {
    BorrowedSlot slot = borrowSlot(entry_.jobs);
    if (!slot) break;
    const Entry narrow = entry_;
    ++entry_.jobs;
    ledger.publish(entry_);
    const std::vector<Entry> others = ledger.entries(entry_.place);
    const Policy policy(entry_, others, userLimits());
    updateForecast(policy);
    if (!policy.takesOnlyIdleJobs(usableProcessors()) ||
        !policy.fits(policy.budget(spareMemory()))) {
      entry_ = narrow;
      break;
    }
    borrowed_.push_back(std::move(slot));
  }
  ledger.publish(entry_);
}

unsigned Step::awaitTurn(unsigned mostThreads, bool isElsewhere) {
  std::unique_lock lock(mutex_);
  if (entry_.state != Entry::Free || isInsideStep()) return entry_.jobs;
  // What a step takes here and what its launcher takes say nothing of each other.
  if (isElsewhere) last_.reset();
  entry_ = entryOfThisProcess();
  entry_.set(Entry::Urgent, label_.isAwaited);
  entry_.set(Entry::Alone, isAlone_);
  entry_.set(Entry::Elsewhere, isElsewhere);
  entry_.kind = llvm::xxh3_64bits(label_.name) + (isElsewhere ? 1 : 0);
  entry_.since = monotonicMicroseconds();
  entry_.place = Ledger::instance().claim();
  entry_.processBytes = ownPrivateBytes();
  queueUp(lock, Entry::Waiting);

  start_ = monotonicMicroseconds();
  if (firstStart_ == 0) firstStart_ = start_;
  entry_.since = report_.repeats < kRepeatsAsYoungest ? start_ : firstStart_;
  takeIdleJobs(report_.repeats == 0 ? mostThreads : 1);
  return entry_.jobs;
}

// Returns the time until the next sample, or nothing if the step must end.
std::optional<uint64_t> Step::sample(int pid) {
  const ProcessState tool = stateOfTree(pid);
  Ledger& ledger = Ledger::instance();
  const std::scoped_lock lock(mutex_);
  const uint64_t now = monotonicMicroseconds();
  curve_.add(now - start_, tool.residentBytes);
  entry_.set(Entry::Suspended, tool.isStopped);
  entry_.resident = tool.residentBytes;
  entry_.peak = curve_.peak();
  entry_.processBytes = ownPrivateBytes();
  const std::vector<Entry> others = ledger.entries(entry_.place);
  const Policy policy(entry_, others, userLimits());
  // Its like can be planned for long before it ends.
  if (curve_.hasFallen() && entry_.jobs == 1 && !std::exchange(hasTaught_, true))
    ledger.learn(entry_.kind, curve_.profile(/*hasEnded=*/false));
  updateForecast(policy);
  ledger.publish(entry_);

  const int64_t spare = spareMemory();
  const uint64_t budget = policy.budget(spare);
  const uint64_t inUse = policy.memoryInUse();
  if (policy.isOldestRunning() && now >= nextTrace_) {
    traceMemory(now, inUse, budget);
    nextTrace_ = now + (5 * kLongestWatch);
  }
  if (policy.mustEnd(spare)) {
    ending_ = kEndedForMemory;
    return std::nullopt;
  }
  // A step that is alone cannot be ended, and a short one would otherwise go unseen.
  const uint64_t left = budget - std::min(budget, inUse);
  const uint64_t safe =
      others.empty() ? kLongestWatch : left / kFastestGrowth / (others.size() + 1);
  return std::clamp(std::min(safe, now - start_), kShortestWatch, kLongestWatch);
}

void Step::watch(int pid, const std::stop_token& done) {
  std::optional<uint64_t> pause = kShortestWatch;
  while (pause && !sleepUnlessStopped(done, *pause)) pause = sample(pid);
  if (!pause) endTree(pid);
}

void Step::noteKill(const std::string& messages) {
  ending_ = kKilled;
  if (!std::exchange(isAlone_, true)) return;
  std::fputs(messages.c_str(), stderr);
  throw OutOfMemory(format(
      "{} was killed twice, the second time with no other step beside it\n"
      "  its peak was {}, so it probably needs more memory than the machine or its control group "
      "has\n  free or add memory, or split the source",
      label_.title(), spellSize(report_.peakBytes)));
}

Outcome Step::run(const Command& command, const MemoryFile& output, const MemoryFile* errors) {
  awaitTurn();
  const uint64_t killsBefore = killsForMemory();
  Child child(command, output.descriptor(), errors != nullptr ? errors->descriptor() : -1);
  // If the kernel must kill, a step is the process whose loss costs least.
  std::ofstream(format("/proc/{}/oom_score_adj", child.pid())) << 1000;
  if (!isInsideStep()) {
    const std::jthread watcher([&](const std::stop_token& done) { watch(child.pid(), done); });
    child.awaitEnd();
  }
  const Outcome outcome = child.wait();

  const std::scoped_lock lock(mutex_);
  entry_.peak = std::max(curve_.peak(), outcome.peakBytes);
  report_.peakBytes = std::max(report_.peakBytes, entry_.peak);
  if (ending_ != kEndedForMemory) {
    ending_ = outcome.status == 0 ? kDone : "failed";
    const std::string messages = outcome.status != 0 && errors != nullptr ? errors->contents() : "";
    if (outcome.status != 0 && wasKilled(outcome.status, messages, killsBefore)) noteKill(messages);
  }
  if (ending_ != kEndedForMemory && ending_ != kKilled) return outcome;
  leastBytes_ = std::max(leastBytes_, (entry_.peak + (entry_.peak / 2)) / entry_.jobs);
  leaveLocked();
  throw Ended();
}

Outcome Step::run(const Command& command) {
  const MemoryFile log;
  Outcome outcome = run(command, log, &log);
  outcome.output = log.contents();
  return outcome;
}

void Step::restWhile(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  if (entry_.state == Entry::Running) {
    entry_.state = Entry::Resting;
    Ledger::instance().publish(entry_);
    Ledger::instance().announceChange();
  }
  lock.unlock();
  work();
  lock.lock();
  if (entry_.state == Entry::Resting) queueUp(lock, Entry::Resuming);
}

void Step::leave() {
  const std::scoped_lock lock(mutex_);
  leaveLocked();
}

// A run that was cut short shows only that its like can need more than was thought.
void Step::leaveLocked() {
  if (entry_.state == Entry::Free) return;
  Ledger& ledger = Ledger::instance();
  if (ending_ == kDone) {
    Profile profile = curve_.profile(/*hasEnded=*/true);
    profile.peak = entry_.peak / entry_.jobs;
    ledger.learn(entry_.kind, profile);
    if (!entry_.has(Entry::Elsewhere)) report_.profile = profile;
  } else if (const auto like = ledger.profileOf(entry_.kind); like && like->peak < leastBytes_) {
    ledger.learn(entry_.kind, Profile::flat(leastBytes_));
  }
  if (!ending_.empty())
    traceStep(entry_.place,
              {ending_ == kDone ? label_.title() : format("{} ({})", label_.title(), ending_),
               "step",
               start_,
               monotonicMicroseconds(),
               {{"source", label_.subject},
                {"step", label_.step()},
                {"outcome", ending_},
                {"peak", spellSize(entry_.peak)},
                {"threads", std::to_string(entry_.jobs)}}});
  ledger.release(entry_.place);
  entry_ = {};
  curve_ = {};
  borrowed_.clear();
  ending_.clear();
  hasTaught_ = false;
}

}  // namespace fatlink
