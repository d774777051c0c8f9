// The JSON of `fatlink inspect`, which docs/inspect.md describes.
#pragma once

#include "inspect/listing.h"

namespace fatlink {

// Rises when a key goes or changes its meaning, not when one is added.
constexpr int kInspectJsonVersion = 1;

// `indent` is 0 for a single line.
std::string formatJson(const std::vector<ArchListing>& listings, unsigned indent);

}  // namespace fatlink
