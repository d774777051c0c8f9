// Measures how long a step takes, which the store keeps with its result.
#pragma once

#include <chrono>
#include <cstdint>

namespace fatlink {

class Stopwatch {
 public:
  uint64_t milliseconds() const {
    return (std::chrono::steady_clock::now() - start_) / std::chrono::milliseconds(1);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace fatlink
