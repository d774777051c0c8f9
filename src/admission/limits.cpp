#include "admission/limits.h"

#include <llvm/ADT/StringExtras.h>

#include "admission/machine.h"
#include "support/error.h"
#include "support/process.h"
#include "support/sizes.h"

namespace fatlink {
namespace {

Limits readLimits() {
  Limits limits;
  if (const std::string typed = trimmedVariable("FATLINK_JOBS"); !typed.empty()) {
    unsigned jobs = 0;
    if (!llvm::to_integer(typed, jobs, 10) || jobs == 0 || jobs > kMaxChildren)
      fail("FATLINK_JOBS takes a number from 1 to {}, not '{}'", kMaxChildren, typed);
    limits.jobs = jobs;
  }
  if (const std::string typed = trimmedVariable("FATLINK_MAX_MEMORY"); !typed.empty()) {
    limits.memory = parseSize(typed);
    // A unit that was forgotten would quietly make the build serial.
    if (!limits.memory || (llvm::isDigit(typed.back()) && *limits.memory < kMiB))
      fail("FATLINK_MAX_MEMORY takes a size with its unit, such as 500M or 24G, not '{}'", typed);
  }
  return limits;
}

}  // namespace

unsigned Limits::jobsOrProcessors() const { return jobs ? *jobs : usableProcessors(); }

const Limits& userLimits() {
  static const Limits limits = readLimits();
  return limits;
}

}  // namespace fatlink
