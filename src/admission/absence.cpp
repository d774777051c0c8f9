#include "admission/absence.h"

#include <malloc.h>

#include "admission/ledger.h"
#include "support/process_tree.h"

namespace fatlink {
namespace {

// A source may have dozens of steps away, and they share one place in the ledger.
struct Absences {
  std::mutex mutex;
  unsigned count = 0;
  Entry entry = entryOfThisProcess();

  void publish() {
    entry.processBytes = ownPrivateBytes();
    Ledger::instance().publish(entry);
  }
};

Absences& absences() {
  static Absences all;
  return all;
}

}  // namespace

Absence::Absence() {
  malloc_trim(0);
  Absences& all = absences();
  const std::scoped_lock lock(all.mutex);
  if (all.count++ != 0) return;
  all.entry.state = Entry::Resting;
  all.entry.since = monotonicMicroseconds();
  all.entry.place = Ledger::instance().claim();
  all.publish();
}

Absence::~Absence() {
  Absences& all = absences();
  const std::scoped_lock lock(all.mutex);
  if (--all.count == 0) Ledger::instance().release(all.entry.place);
}

void Absence::beat() {
  Absences& all = absences();
  const std::scoped_lock lock(all.mutex);
  if (all.count != 0) all.publish();
}

}  // namespace fatlink
