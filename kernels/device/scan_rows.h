// Writes the inclusive scan of each row of operands.rows.
#pragma once

#include "device/group.h"

namespace coll {

// Scans one row from left to right, a tile at a time.
template <class Op, class T, class Algorithm, int Group>
struct RowScanner {
  const T* input;
  T* output;
  Wide<T> carry = Op::template identity<T>();

  // Scans [begin, end), where each thread takes Unroll adjacent runs of Size elements. `span` is
  // the same for the whole block, and at least end - begin.
  template <int Size, int Unroll>
  COLL_INLINE void scan(size_t begin, size_t end, size_t span) {
    constexpr int share = Size * Unroll;
    for (size_t done = 0; done < span; done += size_t{Group} * share)
      scan_tile<Size, Unroll>(begin + done + threadIdx.x % Group * share, end);
  }

  template <int Size, int Unroll>
  COLL_INLINE void scan_tile(size_t at, size_t end) {
    using Run = Values<T, Size>;
    const Wide<T> identity = Op::template identity<T>();
    Run runs[Unroll];
#pragma unroll
    for (int u = 0; u < Unroll; ++u)
      runs[u] = at + u * Size < end ? Run::load(input + at + u * Size) : Run::filled(identity);

    Wide<T> running = identity;
#pragma unroll
    for (int i = 0; i < Size * Unroll; ++i) {
      Wide<T>& value = runs[i / Size].at[i % Size];
      value = running = Op::apply(running, value);
    }

    const auto prefix = Algorithm::template scan<Op, Group>(running, identity);
    const Run before = Run::filled(Op::apply(carry, prefix.before));
    carry = Op::apply(carry, prefix.total);
#pragma unroll
    for (int u = 0; u < Unroll; ++u) {
      runs[u].template combine<Op>(before);
      if (at + u * Size < end) runs[u].store(output + at + u * Size);
    }
  }
};

template <class Op, class T, class Algorithm, int Group, int Unroll>
COLL_INLINE void scan_rows_by(const Rows& rows) {
  const auto* input = static_cast<const T*>(rows.input);
  auto* output = static_cast<T*>(rows.output);
  const bool packable = skew(input) == skew(output);
  for_each_row<Group>(rows, [&](size_t row, size_t length) {
    RowScanner<Op, T, Algorithm, Group> scanner{input + row * rows.pitch,
                                                output + row * rows.pitch};
    if (!packable) return scanner.template scan<1, Unroll>(0, length, rows.length);
    const Cut cut = cut_into_packs(scanner.input, length);
    scanner.template scan<1, 1>(0, cut.head, kPackSize<T>);
    scanner.template scan<kPackSize<T>, Unroll>(cut.head, cut.tail, rows.length);
    scanner.template scan<1, 1>(cut.tail, length, kPackSize<T>);
  });
}

template <class Op, class T, class Algorithm, int Unroll>
COLL_INLINE void scan_rows() {
  const Rows rows = operands.rows;
  with_group_for<T>(rows.length, [&](auto group) {
    scan_rows_by<Op, T, Algorithm, decltype(group)::value, Unroll>(rows);
  });
}

}  // namespace coll
