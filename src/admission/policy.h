// Which step may start, and which must end. Each step asks these of itself, with the entries of all
// others before it.
//
// Steps start in the order of their commands, so a build finishes sources rather than begins them.
// A step starts if there is a job for it, and if the forecasts of all steps together stay within
// the budget. If none is running it starts whatever it needs, and the oldest is never ended. So
// every build ends, at worst one step at a time.
#pragma once

#include <cstdint>
#include <span>

#include "admission/entry.h"
#include "admission/limits.h"

namespace fatlink {

class Policy {
 public:
  // A limit that the user has set covers all steps. The machine's own cover only those that draw on
  // the same processors, or on the same memory.
  Policy(const Entry& self, std::span<const Entry> others, const Limits& limits);

  enum class Verdict : uint8_t { Start, NotItsTurn, NoJob, NoMemory };

  // Leaves memory aside.
  Verdict jobVerdict(unsigned processors) const;
  // `spare` is the memory that the machine has left.
  Verdict verdict(unsigned processors, int64_t spare) const;

  // Whether the step is one of the youngest, without which the rest would fit.
  bool mustEnd(int64_t spare) const;

  // Whether the step's jobs are free, and no other step waits for one.
  bool takesOnlyIdleJobs(unsigned processors) const;
  // Whether the forecasts of this step and of those that run stay within the budget.
  bool fits(uint64_t budget) const;

  // How many steps are before it in the queue.
  size_t placeInQueue() const;

  // What to expect of a step of this kind, if none has ever ended.
  Profile guess() const;

  bool isOldestRunning() const;
  uint64_t memoryInUse() const;
  uint64_t budget(int64_t spare) const;

 private:
  bool hasJobs(unsigned processors) const;
  bool mayOvertake(const Entry& head, uint64_t budget) const;

  const Entry& self_;
  const Limits& limits_;
  std::vector<const Entry*> forJobs_;
  std::vector<const Entry*> forMemory_;
  uint64_t processBytes_ = 0;  // Of fatlink's own processes.
};

}  // namespace fatlink
