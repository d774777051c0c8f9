// Compares the facts of two files.
#pragma once

#include <cstdint>

#include "vendor/facts.h"

namespace fatlink {

struct Difference {
  enum Kind : uint8_t { OnlyInFirst, OnlyInSecond, Changed };

  Subject subject;
  Kind kind = Changed;
  Strings aspects;  // Each with both values, where those are short.
};

std::vector<Difference> differencesBetween(const Facts& first, const Facts& second);

// A line such as "gfx942: kernel k(int*) differs: instructions". `first` and `second`
// complete "is only in".
std::string describeDifference(const Difference& difference, std::string_view first,
                               std::string_view second);

}  // namespace fatlink
