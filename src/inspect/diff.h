// What changed between two builds' kernels.
#pragma once

#include <cstdint>
#include <map>

#include "inspect/snapshot.h"
#include "verify/differences.h"

namespace fatlink {

// How far, in percent, each figure may get worse.
class Thresholds {
 public:
  // Each is "5", "5%" or "registers=5". One that names a figure wins. Throws on anything else.
  explicit Thresholds(const Strings& typed);
  bool isPassedBy(const std::string& key, double worseByPercent) const;

 private:
  std::map<std::string, double> percents_;  // Under "" for every figure.
};

struct Change {
  std::string key;  // A figure's, "reachable_code_size" or "occupancy".
  double before = 0;
  double after = 0;  // Infinite for a stack with no bound.
  bool worse = false;
  bool pastThreshold = false;
  std::string cause;  // The callee behind the figure now, if any is.
};

enum class Fate : uint8_t { Appeared, Went, Changed };

struct KernelDiff {
  std::string arch;
  std::string name;
  Fate fate = Fate::Changed;
  std::vector<Change> changes;
};

struct CodeDiff {
  std::vector<Difference> differences;
  size_t identical = 0;
};

CodeDiff compareCode(const Facts& before, const Facts& after);

struct Diff {
  std::vector<KernelDiff> kernels;  // By architecture, fate and name.
  size_t unchanged = 0;
  std::optional<CodeDiff> code;  // If instructions were compared.

  size_t countPastThreshold() const;
};

Diff compare(const Snapshot& before, const Snapshot& after, const Thresholds& thresholds);

std::string formatDiff(const Diff& diff, size_t width);
std::string formatDiffJson(const Diff& diff);

}  // namespace fatlink
