// The operands of the dispatched operations, as both host and device see them.
#pragma once

#include <cstddef>

namespace coll {

constexpr int kMaxPeers = 8;

// One to kMaxPeers of each. A destination may be a source, but may not partly overlap one.
struct Copy {
  const void* sources[kMaxPeers];
  void* destinations[kMaxPeers];
  int source_count;
  int destination_count;
  size_t count;
};

// `rows` rows of `length` elements, each `pitch` elements after the one before.
struct Rows {
  const void* input;
  void* output;
  size_t rows;
  size_t length;
  size_t pitch;
};

}  // namespace coll
