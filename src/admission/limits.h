// The bounds that the user has set on all fatlink processes together.
#pragma once

#include <cstdint>
#include <optional>

namespace fatlink {

struct Limits {
  std::optional<unsigned> jobs;    // FATLINK_JOBS
  std::optional<uint64_t> memory;  // FATLINK_MAX_MEMORY

  // FATLINK_JOBS, or else the processors that this process may use.
  unsigned jobsOrProcessors() const;
};

// Throws, naming the variable, if a value is bad.
const Limits& userLimits();

}  // namespace fatlink
