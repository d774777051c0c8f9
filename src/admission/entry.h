// What a step tells all others of itself.
#pragma once

#include <cstdint>

#include "admission/profile.h"

namespace fatlink {

// Every member takes eight bytes, so that each can be read and written atomically. Times are
// microseconds of the monotonic clock.
struct Entry {
  enum State : uint64_t {
    Free,
    Waiting,           // For a job, or for its turn.
    WaitingForMemory,  // It has been at the head of the queue, and did not fit.
    Running,
    Resting,   // Its tool keeps its memory, but waits for other steps and takes no job.
    Resuming,  // The same, but it wants its job back.
  };
  enum Mark : uint64_t {
    Urgent = 1,     // A resting step waits for it.
    Alone = 2,      // The kernel has killed it for memory.
    Elsewhere = 4,  // It runs behind a launcher, which may send it to another machine.
    Suspended = 8,
  };

  State state = Free;
  uint64_t marks = 0;
  uint64_t heartbeat = 0;
  uint64_t process = 0;  // The fatlink process: its namespace in the upper half, then its id.
  uint64_t processorScope = 0;
  uint64_t memoryScope = 0;
  uint64_t kind = 0;            // Equal for steps that are alike.
  uint64_t commandStarted = 0;  // Decides its place in the queue.
  uint64_t since = 0;           // When it was queued or started. Decides which step is younger.
  uint64_t place = UINT64_MAX;  // In the ledger.
  uint64_t jobs = 1;
  uint64_t processBytes = 0;  // Of the fatlink process, which may have several steps.
  uint64_t resident = 0;
  uint64_t peak = 0;  // So far.
  Profile forecast;   // From now on.

  bool has(Mark mark) const { return (marks & mark) != 0; }
  void set(Mark mark, bool isOn) { marks = (marks & ~mark) | (isOn ? mark : Mark()); }
  bool holdsMemory() const { return state >= Running; }
  bool isActive() const { return state == Running && !has(Suspended); }
};

}  // namespace fatlink
