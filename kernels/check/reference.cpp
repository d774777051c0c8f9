#include "reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace check {
namespace {

Number from_double(double value) { return std::bit_cast<Number>(value); }

template <class T>
T combine(coll_op op, T a, T b) {
  if (op == coll_op_sum) return a + b;
  if (op == coll_op_prod) return a * b;
  return op == coll_op_min ? std::min(a, b) : std::max(a, b);
}

// A 16-bit IEEE-style float with `digits` stored bits of significand.
uint64_t encode_short_float(double value, int digits) {
  const int bias = (1 << (14 - digits)) - 1;
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
  const double significand = std::nearbyint(std::ldexp(std::fabs(value), digits - exponent));
  // The significand's leading one, or its carry, adds to the exponent field.
  const double bits = std::ldexp(exponent + bias - 1, digits) + significand;
  return sign | static_cast<uint64_t>(std::min(bits, std::ldexp(2 * bias + 1, digits)));
}

}  // namespace

size_t size_of(coll_type type) {
  return std::strtoul(std::strpbrk(coll_name_of_type(type), "123456789"), nullptr, 10) / 8;
}

Reference::Reference(const coll::Variant& variant)
    : op_(variant.op),
      type_(variant.type),
      size_(size_of(type_)),
      floating_(std::strchr(coll_name_of_type(type_), 'f') != nullptr),
      signed_(coll_name_of_type(type_)[0] == 'i'),
      rounds_partial_sums_(floating_ && variant.algo == coll_algo_atomic),
      random_(variant.op * COLL_TYPE_COUNT + variant.type) {}

Number Reference::from_integer(int64_t value) const {
  if (floating_) return from_double(static_cast<double>(value));
  const size_t unused = 64 - 8 * size_;
  const uint64_t top = static_cast<uint64_t>(value) << unused;
  return signed_ ? static_cast<Number>(static_cast<int64_t>(top) >> unused) : top >> unused;
}

Number Reference::identity() const {
  if (op_ == coll_op_sum || op_ == coll_op_prod) return from_integer(op_ == coll_op_prod ? 1 : 0);
  if (floating_) return from_double(op_ == coll_op_min ? INFINITY : -INFINITY);
  const uint64_t least = signed_ ? uint64_t{1} << (8 * size_ - 1) : 0;
  return from_integer(static_cast<int64_t>(op_ == coll_op_min ? least - 1 : least));
}

Number Reference::apply(Number a, Number b) const {
  if (floating_)
    return from_double(combine(op_, std::bit_cast<double>(a), std::bit_cast<double>(b)));
  if (signed_ && (op_ == coll_op_min || op_ == coll_op_max))
    return static_cast<Number>(combine(op_, static_cast<int64_t>(a), static_cast<int64_t>(b)));
  return combine(op_, a, b);
}

uint64_t Reference::encode(Number number) const {
  const auto value = std::bit_cast<double>(number);
  if (type_ == coll_type_f16) return encode_short_float(value, 10);
  if (type_ == coll_type_bf16) return encode_short_float(value, 7);
  if (type_ == coll_type_f32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return number;
}

// Plus or minus one, but for a few halves and twos.
double Reference::sample_factor(size_t count) {
  const double sign = random_() % 2 == 0 ? 1 : -1;
  if (random_() % (count + 8) >= 6) return sign;
  return sign * (random_() % 2 == 0 ? 2 : 0.5);
}

Number Reference::sample(size_t index, size_t count, bool rising) {
  const auto bits = static_cast<int64_t>(random_());
  if (op_ == coll_op_prod)
    return floating_ ? from_double(sample_factor(count)) : from_integer(bits | 1);
  if (op_ == coll_op_sum)
    return from_integer(!floating_ ? bits : bits % (rounds_partial_sums_ ? 2 : 128));

  // Every type holds -127 to 127 exactly. Wider integers get them in their top byte.
  const size_t step = rising ? index : count - 1 - index;
  const int64_t end = step == 0 ? -10 : step == count - 1 ? 10 : 0;
  const int64_t level = static_cast<int64_t>(step * 200 / count) - 100 + bits % 4 + end;
  if (floating_) return from_integer(level);
  const int64_t scale = int64_t{1} << (8 * size_ - 8);
  const auto top = static_cast<uint64_t>(signed_ ? level : level + 128) * scale;
  return from_integer(static_cast<int64_t>(top + random_() % scale));
}

}  // namespace check
