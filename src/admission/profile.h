// How a step's memory changes while it runs.
//
// A compiler's memory *rises* about evenly to its peak, *holds* there, and then falls to what it
// needs *afterwards*, for the *tail* of its run. cicc, for one, frees three quarters of its
// memory when its front end is done, and then optimises for longer than it has run so far. To
// reserve each step's peak for all of its time would leave more than half of the memory unused.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace fatlink {

// In bytes and microseconds.
struct Profile {
  uint64_t peak = 0;
  uint64_t rise = 0;
  uint64_t hold = 0;
  uint64_t afterwards = 0;
  uint64_t tail = 0;  // 0 if its end is not known.

  // One that takes this much at once, and keeps it.
  static Profile flat(uint64_t bytes) { return {bytes, 0, 0, bytes}; }
  // A third of the way towards another.
  Profile movedTowards(const Profile& other) const;
  // Its memory that long from now, if it has `resident` now.
  uint64_t memoryAt(uint64_t time, uint64_t resident) const;
};

// The samples of one run.
class MemoryCurve {
 public:
  void add(uint64_t time, uint64_t resident);

  uint64_t peak() const { return peak_; }
  // Whether it has given back much of its memory, and has stayed so for a while.
  bool hasFallen() const;
  // What the run has been like so far.
  Profile profile(bool hasEnded) const;
  // What is left of a run that was expected to follow a profile, and to need at least `least`.
  Profile forecast(const Profile& expected, uint64_t least) const;

 private:
  struct Sample {
    uint64_t time = 0;
    uint64_t resident = 0;
  };

  std::vector<Sample> samples_{{0, 0}};
  uint64_t peak_ = 0;
  Sample lastGrowth_;    // The last one that was clearly above all before.
  size_t lastHigh_ = 0;  // The last sample that was near the peak.
};

}  // namespace fatlink
