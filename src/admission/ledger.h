// The table of all of one user's steps on this machine: a file that every fatlink process maps.
//
// There is no daemon, and no lock that anyone waits for. A step writes only its own entry, and
// decides only about itself. Its process holds a record lock on that entry, which the kernel drops
// however the process ends. An entry that is locked but has no recent heartbeat is a suspended one.
#pragma once

#include <cstdint>
#include <mutex>
#include <set>

#include "admission/entry.h"

namespace fatlink {

uint64_t monotonicMicroseconds();
uint64_t processStarted();

// With what all steps of this process have in common. It has no place in the ledger.
Entry entryOfThisProcess();

// Whether this process is part of another's step, as when a compiler wrapper leads back to fatlink.
// That step's job and memory cover it, and to wait for a job of its own could be to wait for ever.
bool isInsideStep();

// All of it may be called from several threads.
class Ledger {
 public:
  // The user's is in FATLINK_RUNTIME_DIR, or else in /dev/shm. If it cannot be had, this warns and
  // gives one that only this process sees.
  static Ledger& instance();

  // The place of a new entry. If the table is full, nobody else sees that entry.
  uint64_t claim();
  void release(uint64_t place);
  void publish(const Entry& entry);
  // All but the one at that place.
  std::vector<Entry> entries(uint64_t except = UINT64_MAX);

  // Counts the changes that may let a waiting step start.
  uint32_t generation() const;
  void announceChange();
  // Returns after a short time at the latest.
  void awaitChange(uint32_t seen);

  // What recent steps of a kind were like.
  std::optional<Profile> profileOf(uint64_t kind) const;
  void learn(uint64_t kind, const Profile& profile);

 private:
  struct Table;

  Ledger();
  bool setLock(uint64_t place, short type) const;
  bool removeIfDead(uint64_t place);

  int file_;
  Table* table_;
  std::mutex mutex_;
  std::set<uint64_t> own_;  // Record locks do not keep a process's threads apart.
};

}  // namespace fatlink
