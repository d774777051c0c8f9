// Loads and stores of global memory, by element or by 16-byte pack.
#pragma once

#include "device/numeric.h"

namespace coll {

#ifdef __HIP__
using PackBits = uint32_t __attribute__((ext_vector_type(4)));
#else
using PackBits = uint4;
#endif

template <class T>
constexpr int kPackSize = sizeof(PackBits) / sizeof(T);

// How many elements lie between `pointer` and the boundary of Size elements below it.
template <class T, int Size = kPackSize<T>>
COLL_INLINE int skew(const T* pointer) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(pointer) / sizeof(T) % Size);
}

// Ordinary, cached accesses.
struct Direct {
  template <class Bits>
  static COLL_INLINE Bits load(const COLL_GLOBAL Bits* from) {
    return *from;
  }
  template <class Bits>
  static COLL_INLINE void store(COLL_GLOBAL Bits* to, Bits bits) {
    *to = bits;
  }
};

// Accesses to data that is used once, which should not displace the rest of the cache.
struct Stream {
  template <class Bits>
  static COLL_INLINE Bits load(const COLL_GLOBAL Bits* from) {
#ifdef __HIP__
    return __builtin_nontemporal_load(from);
#else
    return __ldcs(from);
#endif
  }
  template <class Bits>
  static COLL_INLINE void store(COLL_GLOBAL Bits* to, Bits bits) {
#ifdef __HIP__
    __builtin_nontemporal_store(bits, to);
#else
    __stcs(to, bits);
#endif
  }
};

template <size_t Bytes>
using BitsOfSize = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<
        Bytes == 2, uint16_t,
        std::conditional_t<Bytes == 4, uint32_t,
                           std::conditional_t<Bytes == 8, unsigned long long, PackBits>>>>;

// Elements that one thread holds, widened. Global accesses take up to a pack.
template <class T, int Size>
struct Values {
  Wide<T> at[Size];

  static COLL_INLINE Values filled(Wide<T> value) {
    Values result;
#pragma unroll
    for (int i = 0; i < Size; ++i) result.at[i] = value;
    return result;
  }

  template <class Access = Direct>
  static COLL_INLINE Values load(const T* from) {
    const Bits bits = Access::load((const COLL_GLOBAL Bits*)from);
    const auto stored = bit_cast<Stored>(bits);
    Values result;
#pragma unroll
    for (int i = 0; i < Size; ++i) result.at[i] = widen(stored.at[i]);
    return result;
  }

  template <class Access = Direct>
  COLL_INLINE void store(T* to) const {
    Stored stored;
#pragma unroll
    for (int i = 0; i < Size; ++i) stored.at[i] = narrow<T>(at[i]);
    Access::store((COLL_GLOBAL Bits*)to, bit_cast<Bits>(stored));
  }

  template <class Op>
  COLL_INLINE void combine(const Values& other) {
#pragma unroll
    for (int i = 0; i < Size; ++i) at[i] = Op::apply(at[i], other.at[i]);
  }

 private:
  using Bits = BitsOfSize<sizeof(T) * Size>;
  struct Stored {
    T at[Size];
  };
};

// A run of elements cut at pack boundaries: [0, head) and [tail, count) are loose elements.
struct Cut {
  size_t head;
  size_t tail;
};

template <class T, int Size = kPackSize<T>>
COLL_INLINE Cut cut_into_packs(const T* first, size_t count) {
  const size_t to_boundary = (Size - skew<T, Size>(first)) % Size;
  const size_t head = to_boundary < count ? to_boundary : count;
  return {head, head + (count - head) / Size * Size};
}

}  // namespace coll
