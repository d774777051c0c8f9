// A process whose steps are on a farm takes no job, but keeps its own memory. While one of these
// lives, the ledger knows of that memory, so that further commands start only if they fit beside
// it.
#pragma once

namespace fatlink {

class Absence {
 public:
  Absence();
  Absence(const Absence&) = delete;
  Absence& operator=(const Absence&) = delete;
  ~Absence();

  // Must be called every second or so, or the process counts as suspended.
  static void beat();
};

}  // namespace fatlink
