// The calling thread decides what runs. Each running task has a thread that only waits for it.
#include "plan/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>
#include <utility>

#include "plan/progress.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

// Which tasks have all their inputs.
class ReadyTasks {
 public:
  explicit ReadyTasks(const std::vector<Task>& tasks)
      : readers_(tasks.size()), missingInputs_(tasks.size()) {
    std::unordered_map<std::string_view, size_t> writers;
    for (size_t i = 0; i < tasks.size(); ++i) writers[tasks[i].output] = i;
    for (size_t i = 0; i < tasks.size(); ++i) {
      for (const std::string& input : tasks[i].inputs) {
        if (!writers.contains(input)) continue;
        readers_[writers[input]].push_back(i);
        ++missingInputs_[i];
      }
      if (missingInputs_[i] == 0) ready_.insert(i);
    }
  }

  bool empty() const { return ready_.empty(); }
  size_t takeFirst() { return ready_.extract(ready_.begin()).value(); }

  void markDone(size_t task) {
    for (const size_t reader : readers_[task])
      if (--missingInputs_[reader] == 0) ready_.insert(reader);
  }

 private:
  std::vector<std::vector<size_t>> readers_;
  std::vector<size_t> missingInputs_;
  std::set<size_t> ready_;
};

Outcome outcomeOf(const Task& task, const Strings& extra, const IncludePath& includePath) {
  try {
    Outcome outcome = runTask(task, extra, includePath);
    if (outcome.status < 0) outcome.output += "fatlink: error: a step crashed or was killed\n";
    if (contains(extra, "-v")) outcome.output.insert(0, spell(commandOf(task, {})) + "\n");
    return outcome;
  } catch (const std::exception& error) {
    return {1, wasInterrupted() ? "" : format("fatlink: error: {}\n", error.what())};
  }
}

class Scheduler {
 public:
  Scheduler(const std::vector<Task>& tasks, std::optional<unsigned> jobs, const Strings& extra,
            const IncludePath& includePath, Fanning fanning)
      : tasks_(tasks),
        extra_(extra),
        includePath_(includePath),
        slots_(jobs, fanning),
        progress_(tasks.size()),
        ready_(tasks) {}

  Strings run() {
    while (const std::optional<size_t> task = nextStaleTask()) start(*task, slots_.take());
    threads_.clear();
    stopIfInterrupted();
    return failed_;
  }

 private:
  // Nothing once the build is over.
  std::optional<size_t> nextStaleTask() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return !ready_.empty() || running_ == 0 || !failed_.empty(); });
      if (ready_.empty() || !failed_.empty()) return std::nullopt;
      const size_t task = ready_.takeFirst();
      if (!isUpToDate(tasks_[task], checker_)) return task;
      progress_.skipped();
      ready_.markDone(task);
    }
  }

  void start(size_t task, JobSlots::Slot slot) {
    const std::scoped_lock lock(mutex_);
    for (const size_t ended : std::exchange(ended_, {})) threads_.erase(ended);
    if (!failed_.empty()) return JobSlots::giveBack(slot);
    ++running_;
    progress_.started(tasks_[task].title);
    threads_.try_emplace(task, [this, task, slot] {
      finish(task, outcomeOf(tasks_[task], extra_, includePath_));
      JobSlots::giveBack(slot);
    });
  }

  void finish(size_t task, const Outcome& outcome) {
    const std::scoped_lock lock(mutex_);
    progress_.finished(outcome.output);
    if (outcome.status == 0)
      ready_.markDone(task);
    else
      failed_.push_back(tasks_[task].title);
    --running_;
    ended_.push_back(task);
    changed_.notify_one();
  }

  const std::vector<Task>& tasks_;
  const Strings& extra_;
  const IncludePath& includePath_;
  InputChecker checker_{includePath_};
  JobSlots slots_;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  Progress progress_;
  ReadyTasks ready_;
  size_t running_ = 0;
  Strings failed_;
  std::vector<size_t> ended_;

  std::map<size_t, std::jthread> threads_;  // Last, so that they end before the rest does.
};

}  // namespace

void putSlowestFirst(std::vector<Task>& tasks, const std::vector<StepTiming>& timings) {
  std::unordered_map<std::string_view, int64_t> took;
  for (const StepTiming& timing : timings) took[timing.output] = timing.wallMicroseconds;
  std::multimap<int64_t, Task, std::greater<>> byTime;
  for (Task& task : tasks) {
    const auto known = took.find(task.output);
    byTime.emplace(known == took.end() ? std::numeric_limits<int64_t>::max() : known->second,
                   std::move(task));
  }
  tasks.clear();
  for (auto& [time, task] : byTime) tasks.push_back(std::move(task));
}

Strings runTasks(const std::vector<Task>& tasks, std::optional<unsigned> jobs,
                 const Strings& extraArguments, const IncludePath& includePath, Fanning fanning) {
  return Scheduler(tasks, jobs, extraArguments, includePath, fanning).run();
}

}  // namespace fatlink
