// Reduces each row of operands.rows to one element.
#pragma once

#include "device/group.h"

namespace coll {

// The reduction of this thread's share of a row.
template <class Op, class T, int Group, int Unroll>
COLL_INLINE Wide<T> reduce_share(const T* row, size_t length) {
  constexpr int size = kPackSize<T>;
  constexpr size_t stride = size_t{Group} * size;
  using Pack = Values<T, size>;
  const size_t rank = threadIdx.x % Group;
  const Cut cut = cut_into_packs(row, length);

  Pack partial = Pack::filled(Op::template identity<T>());
  size_t at = cut.head + rank * size;
  for (; at + (Unroll - 1) * stride < cut.tail; at += Unroll * stride) {
    Pack packs[Unroll];
#pragma unroll
    for (int u = 0; u < Unroll; ++u) packs[u] = Pack::load(row + at + u * stride);
#pragma unroll
    for (int u = 0; u < Unroll; ++u) partial.template combine<Op>(packs[u]);
  }
  for (; at < cut.tail; at += stride) partial.template combine<Op>(Pack::load(row + at));

  Wide<T> total = partial.at[0];
#pragma unroll
  for (int i = 1; i < size; ++i) total = Op::apply(total, partial.at[i]);
  if (rank < cut.head) total = Op::apply(total, Values<T, 1>::load(row + rank).at[0]);
  if (cut.tail + rank < length)
    total = Op::apply(total, Values<T, 1>::load(row + cut.tail + rank).at[0]);
  return total;
}

template <class Op, class T, class Algorithm, int Group, int Unroll>
COLL_INLINE void reduce_rows_by(const Rows& rows) {
  for_each_row<Group>(rows, [&](size_t row, size_t length) {
    const T* input = static_cast<const T*>(rows.input) + row * rows.pitch;
    const Wide<T> share = reduce_share<Op, T, Group, Unroll>(input, length);
    const Wide<T> total = Algorithm::template reduce<Op, Group>(share, Op::template identity<T>());
    if (row < rows.rows && threadIdx.x % Group == 0)
      Values<T, 1>{{total}}.store(static_cast<T*>(rows.output) + row);
  });
}

template <class Op, class T, class Algorithm, int Unroll>
COLL_INLINE void reduce_rows() {
  const Rows rows = operands.rows;
  with_group_for<T>(rows.length, [&](auto group) {
    reduce_rows_by<Op, T, Algorithm, decltype(group)::value, Unroll>(rows);
  });
}

}  // namespace coll
