// Element types, the wider types that they are combined in, and the operations.
#pragma once

#include <limits>
#include <type_traits>

#include "device/platform.h"

namespace coll {

struct Half {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

// At least 32 bits, which is what registers and wave intrinsics hold.
template <class T>
using Wide = std::conditional_t<
    std::is_class_v<T>, float,
    std::conditional_t<sizeof(T) >= 4, T,
                       std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>>>;

template <class T>
COLL_INLINE Wide<T> widen(T value) {
  return value;
}

COLL_INLINE float widen(BFloat16 value) { return bit_cast<float>(uint32_t{value.bits} << 16); }

COLL_INLINE float widen(Half value) {
#ifdef __HIP__
  return bit_cast<_Float16>(value.bits);
#else
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#endif
}

template <class T>
COLL_INLINE T narrow(Wide<T> value) {
  return static_cast<T>(value);
}

template <>
COLL_INLINE Half narrow<Half>(float value) {
#ifdef __HIP__
  return bit_cast<Half>(static_cast<_Float16>(value));
#else
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return {bits};
#endif
}

template <>
COLL_INLINE BFloat16 narrow<BFloat16>(float value) {
  const auto bits = bit_cast<uint32_t>(value);
  const uint32_t nearest_even = bits + 0x7fff + (bits >> 16 & 1);
  return {static_cast<uint16_t>(value != value ? 0x7fff : nearest_even >> 16)};
}

// The least and greatest Wide<T> that narrow to a T unchanged.
template <class T>
struct Range {
  using Limits = std::numeric_limits<std::conditional_t<std::is_class_v<T>, float, T>>;
  static constexpr Wide<T> kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static constexpr Wide<T> kGreatest = Limits::has_infinity ? Limits::infinity() : Limits::max();
};

struct Sum {
  template <class T>
  static COLL_INLINE Wide<T> identity() {
    return 0;
  }
  template <class W>
  static COLL_INLINE W apply(W a, W b) {
    return a + b;
  }
};

struct Prod {
  template <class T>
  static COLL_INLINE Wide<T> identity() {
    return 1;
  }
  template <class W>
  static COLL_INLINE W apply(W a, W b) {
    return a * b;
  }
};

struct Min {
  template <class T>
  static COLL_INLINE Wide<T> identity() {
    return Range<T>::kGreatest;
  }
  template <class W>
  static COLL_INLINE W apply(W a, W b) {
    return ::min(a, b);
  }
};

struct Max {
  template <class T>
  static COLL_INLINE Wide<T> identity() {
    return Range<T>::kLeast;
  }
  template <class W>
  static COLL_INLINE W apply(W a, W b) {
    return ::max(a, b);
  }
};

}  // namespace coll
