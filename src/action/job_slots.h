// The one pool of job slots. A slot is the right to run one process, and is a byte in a pipe, as
// in the jobserver protocol of make and ninja. Every process starts with one slot of its own.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "support/process.h"

namespace fatlink {

// The value of the last --jobserver-auth in MAKEFLAGS: "3,4", "fifo:PATH", or "" if there is none.
std::string jobserverIn(std::string_view makeFlags);

// The slots of a build. Its steps borrow from the same pool.
class JobSlots {
 public:
  struct Slot {
    int pipe = -1;
    char byte = '+';
  };

  // As with make itself, a number overrides the jobserver. With neither, one slot per processor.
  explicit JobSlots(std::optional<unsigned> jobs);
  JobSlots(const JobSlots&) = delete;
  JobSlots& operator=(const JobSlots&) = delete;
  ~JobSlots();

  Slot take() const;  // Waits for one.
  static void giveBack(Slot slot);

 private:
  std::array<int, 2> own_{};  // The end to read, and the end to write.
  int shared_ = -1;
};

// Calls `work` with each index below `count`, in order of starting: on this thread, and on another
// for each slot that is or becomes free. Without a jobserver, an idle processor counts as a free
// slot. After a failure nothing more starts, and the exception of the lowest index is rethrown.
void runInParallel(size_t count, const std::function<void(size_t)>& work);

// The same for steps that return their outcome. As in a compiler's driver, none starts after one
// that has failed. Their outcomes are joined in order, as far as the first failure.
Outcome runUntilFailure(size_t count, const std::function<Outcome(size_t)>& step);

}  // namespace fatlink
