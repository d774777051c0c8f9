// A step is one tool's work on one source. It waits until it is admitted, runs under watch, and
// runs again if it was ended for memory. None of that can change what the tool writes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <stop_token>

#include "admission/job_slots.h"
#include "admission/ledger.h"
#include "support/files.h"

namespace fatlink {

class Policy;

struct StepLabel {
  std::string name;        // "cicc". Steps of one name are taken to be alike.
  std::string target;      // "compute_90", or empty.
  std::string subject;     // The source, or the file that a link writes.
  bool isAwaited = false;  // By a step that rests meanwhile.

  std::string step() const;   // "cicc for compute_90"
  std::string title() const;  // "a.cu: cicc for compute_90"
};

struct StepReport {
  uint64_t waitedMicroseconds = 0;
  uint64_t peakBytes = 0;
  unsigned repeats = 0;            // How often it was ended or killed for memory.
  std::optional<Profile> profile;  // Of its last run, if that succeeded.
};

// A step was killed although it ran alone. It is no Error, so that nothing tries the compiler's own
// command next, which needs as much.
struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Step {
 public:
  using Reporter = std::function<void(const StepReport&)>;

  // `last` is how the same step went in an earlier build.
  explicit Step(StepLabel label, std::optional<Profile> last = {}, Reporter reporter = {});
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  // Calls `attempt`, and again whenever run() has lost its tool for memory. So an attempt must
  // start from nothing.
  template <class Attempt>
  auto complete(const Attempt& attempt) {
    for (;;) {
      try {
        const AttemptScope scope{*this};
        return attempt();
      } catch (const Ended&) {
        ++report_.repeats;
      }
    }
  }

  // Waits until the step may start. Returns how many threads it may use, which is more than one
  // only if jobs and memory are idle.
  unsigned awaitTurn(unsigned mostThreads = 1, bool isElsewhere = false);

  // Runs a command of an attempt, and captures its messages. Throws OutOfMemory.
  Outcome run(const Command& command);
  // The same, into files of the caller's. Without one for errors, those go to this process's own.
  Outcome run(const Command& command, const MemoryFile& output, const MemoryFile* errors);

  // For a tool that waits for other steps. Another thread than run()'s lends them its job.
  void restWhile(const std::function<void()>& work);

 private:
  struct Ended {};
  struct AttemptScope {
    Step& step;
    ~AttemptScope() { step.leave(); }
  };

  void queueUp(std::unique_lock<std::mutex>& lock, Entry::State state);
  bool tryToStart(std::span<const Entry> others);
  void takeIdleJobs(unsigned mostThreads);
  void updateForecast(const Policy& policy);
  void watch(int pid, const std::stop_token& done);
  std::optional<uint64_t> sample(int pid);
  void noteKill(const std::string& messages);
  void leave();
  void leaveLocked();

  StepLabel label_;
  std::optional<Profile> last_;
  Reporter reporter_;
  StepReport report_;
  uint64_t leastBytes_ = 0;  // What runs that were cut short have shown it to need.
  uint64_t firstStart_ = 0;
  bool isAlone_ = false;

  std::mutex mutex_;  // Guards what follows, which belongs to one attempt.
  Entry entry_;
  MemoryCurve curve_;
  std::vector<BorrowedSlot> borrowed_;
  uint64_t start_ = 0;
  uint64_t nextTrace_ = 0;
  std::string ending_;  // "done", "failed" or why it was cut short. Empty while it runs.
  bool hasTaught_ = false;
};

}  // namespace fatlink
