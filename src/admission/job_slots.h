// How much of its own work one command may start at once. Every process has one slot, and borrows
// more. A build's slots are bytes in a pipe, as in make's jobserver. A slot lets a thread ask for a
// step, which the ledger then admits or holds back.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "support/process.h"

namespace fatlink {

// Obeys the compiler's own flag for parallel work, such as nvcc's --threads. 0 means no limit.
void limitSlotsOfCommand(unsigned most);

// Work that mostly waits for a farm needs no slot. The ledger still admits each step that runs
// here.
enum class Fanning : bool { OnFreeSlots, AllAtOnce };

// The slots of a build. Its steps borrow from the same pool.
class JobSlots {
 public:
  struct Slot {
    int pipe = -1;
    char byte = '+';
  };

  // As with make itself, a number overrides the jobserver. With neither, there is one slot for
  // each job that may run, or as many as a farm is likely to keep busy.
  explicit JobSlots(std::optional<unsigned> jobs, Fanning fanning = Fanning::OnFreeSlots);
  JobSlots(const JobSlots&) = delete;
  JobSlots& operator=(const JobSlots&) = delete;
  ~JobSlots();

  Slot take() const;  // Waits for one.
  static void giveBack(Slot slot);

 private:
  std::array<int, 2> own_{};  // The end to read, and the end to write.
  int shared_ = -1;
};

// A further slot of this command, for as long as this lives.
using BorrowedSlot = std::shared_ptr<const JobSlots::Slot>;

// Null if none is free now. Without a jobserver, an idle processor counts as a free slot. `unseen`
// threads are about to start, and are not yet runnable.
BorrowedSlot borrowSlot(unsigned unseen = 0);

// Calls `work` with each index below `count`, in order of starting: on this thread, and on another
// for each slot that is or becomes free. After a failure nothing more starts, and the exception of
// the lowest index is rethrown.
void runInParallel(size_t count, const std::function<void(size_t)>& work,
                   Fanning fanning = Fanning::OnFreeSlots);

// The same for steps that return their outcome. As in a compiler's driver, none starts after one
// that has failed. Their outcomes are joined in order, as far as the first failure.
Outcome runUntilFailure(size_t count, const std::function<Outcome(size_t)>& step,
                        Fanning fanning = Fanning::OnFreeSlots);

}  // namespace fatlink
