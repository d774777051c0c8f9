// The CPU's arithmetic, for any operation and element type, sharing no code with the device's.
#pragma once

#include <cstdint>
#include <random>

#include "collectives.h"

namespace check {

// An element widened: an integer extended to 64 bits, or the bits of a double.
using Number = uint64_t;

size_t size_of(coll_type type);

class Reference {
 public:
  explicit Reference(const coll::Variant& variant);

  size_t element_size() const { return size_; }
  Number identity() const;
  Number apply(Number a, Number b) const;

  // The element's bits in memory, rounded to nearest even.
  uint64_t encode(Number number) const;

  // A value for place `index` of `count` that are reduced together. Such values reduce exactly in
  // any order, so results compare bit for bit. For min and max they drift, up or down as `rising`
  // says, so that the extreme keeps moving and lies at one end.
  Number sample(size_t index, size_t count, bool rising);

 private:
  Number from_integer(int64_t value) const;
  double sample_factor(size_t count);

  coll_op op_;
  coll_type type_;
  size_t size_;
  bool floating_;
  bool signed_;
  bool rounds_partial_sums_;
  std::mt19937_64 random_;
};

}  // namespace check
