// Reduces the sources of operands.copy, element by element, into each of its destinations.
#pragma once

#include "device/shared.h"

namespace coll {

template <class T>
COLL_INLINE const T* source(int index) {
  return static_cast<const T*>(operands.copy.sources[index]);
}

template <class T>
COLL_INLINE T* destination(int index) {
  return static_cast<T*>(operands.copy.destinations[index]);
}

// Copies Unroll runs of Size elements, a block's width apart. Sources is their number, or 0 to
// read it at run time. A known number lets all loads be in flight together.
template <class Op, class T, class Access, int Size, int Unroll, int Sources>
COLL_INLINE void copy_runs(size_t at) {
  using Run = Values<T, Size>;
  constexpr int stride = kThreads * Size;
  const int sources = Sources > 0 ? Sources : operands.copy.source_count;
  Run runs[Unroll];
#pragma unroll
  for (int u = 0; u < Unroll; ++u)
    runs[u] = Run::template load<Access>(source<T>(0) + at + u * stride);
  for (int s = 1; s < sources; ++s) {
#pragma unroll
    for (int u = 0; u < Unroll; ++u)
      runs[u].template combine<Op>(Run::template load<Access>(source<T>(s) + at + u * stride));
  }
#pragma unroll 1
  for (int d = 0; d < operands.copy.destination_count; ++d) {
    T* to = destination<T>(d) + at;
#pragma unroll
    for (int u = 0; u < Unroll; ++u) runs[u].template store<Access>(to + u * stride);
  }
}

// Copies the whole tiles of [begin, end), and returns where the rest starts.
template <class Op, class T, class Access, int Size, int Unroll, int Sources>
COLL_INLINE size_t copy_tiles(size_t begin, size_t end) {
  constexpr size_t tile = size_t{kThreads} * Size * Unroll;
  const size_t rest = begin + (end - begin) / tile * tile;
  for (size_t at = begin + blockIdx.x * tile; at < rest; at += gridDim.x * tile)
    copy_runs<Op, T, Access, Size, Unroll, Sources>(at + threadIdx.x * Size);
  return rest;
}

// Copies [begin, end), a multiple of Size elements.
template <class Op, class T, class Access, int Size>
COLL_INLINE void copy_rest(size_t begin, size_t end) {
  const size_t thread = size_t{blockIdx.x} * kThreads + threadIdx.x;
  for (size_t at = begin + thread * Size; at < end; at += size_t{gridDim.x} * kThreads * Size)
    copy_runs<Op, T, Access, Size, 1, 0>(at);
}

template <class Op, class T, class Access, int Size, int Unroll>
COLL_INLINE void copy_range(size_t begin, size_t end) {
  switch (operands.copy.source_count) {
    case 1:
      begin = copy_tiles<Op, T, Access, Size, Unroll, 1>(begin, end);
      break;
    case 2:
      begin = copy_tiles<Op, T, Access, Size, Unroll, 2>(begin, end);
      break;
    default:
      begin = copy_tiles<Op, T, Access, Size, Unroll, 0>(begin, end);
  }
  copy_rest<Op, T, Access, Size>(begin, end);
}

template <class T>
COLL_INLINE bool pointers_agree_in_skew() {
  const int first = skew(source<T>(0));
  bool agree = true;
#pragma unroll 1
  for (int s = 1; s < operands.copy.source_count; ++s) agree &= skew(source<T>(s)) == first;
#pragma unroll 1
  for (int d = 0; d < operands.copy.destination_count; ++d)
    agree &= skew(destination<T>(d)) == first;
  return agree;
}

// Through registers: in packs where the pointers allow it, else element by element.
template <class Op, class T, int Unroll, class Access>
COLL_INLINE void reduce_copy(Access /*tag*/) {
  const size_t count = operands.copy.count;
  if (!pointers_agree_in_skew<T>()) return copy_range<Op, T, Access, 1, 2 * Unroll>(0, count);
  const Cut cut = cut_into_packs(source<T>(0), count);
  copy_rest<Op, T, Access, 1>(0, cut.head);
  copy_range<Op, T, Access, kPackSize<T>, Unroll>(cut.head, cut.tail);
  copy_rest<Op, T, Access, 1>(cut.tail, count);
}

// Through shared memory, which realigns each pointer's data, so that global memory is accessed in
// packs however the pointers differ.
struct Staged {};

// Where the elements at `global` sit in shared memory: at the same skew.
template <class T>
COLL_INLINE T* staged_place(const T* global) {
  return scratch.as<T>() + skew(global);
}

// The block copies at most one tile between two places of equal skew.
template <int Unroll, class T>
COLL_INLINE void move_tile(T* to, const T* from, int count) {
  const Cut cut = cut_into_packs(from, count);
  const int head = static_cast<int>(cut.head);
  const int tail = static_cast<int>(cut.tail);
  const int thread = threadIdx.x;
  __syncthreads();
#pragma unroll
  for (int u = 0; u < Unroll; ++u) {
    const int at = head + (u * kThreads + thread) * kPackSize<T>;
    if (at < tail)
      *reinterpret_cast<PackBits*>(to + at) = *reinterpret_cast<const PackBits*>(from + at);
  }
  if (thread < head) to[thread] = from[thread];
  if (tail + thread < count) to[tail + thread] = from[tail + thread];
  __syncthreads();
}

// In a tile that is not whole, the surplus values are computed from stale data and never stored.
template <class Op, class T, int Unroll>
COLL_INLINE void copy_staged_tile(size_t at, int count) {
  constexpr int share = kPackSize<T> * Unroll;
  auto values = Values<T, share>::filled(Op::template identity<T>());
#pragma unroll 1
  for (int s = 0; s < operands.copy.source_count; ++s) {
    const T* from = source<T>(s) + at;
    T* place = staged_place(from);
    move_tile<Unroll>(place, from, count);
#pragma unroll
    for (int i = 0; i < share; ++i)
      values.at[i] = Op::apply(values.at[i], widen(place[i * kThreads + threadIdx.x]));
  }
  __syncthreads();
#pragma unroll 1
  for (int d = 0; d < operands.copy.destination_count; ++d) {
    T* to = destination<T>(d) + at;
    T* place = staged_place(to);
#pragma unroll
    for (int i = 0; i < share; ++i) place[i * kThreads + threadIdx.x] = narrow<T>(values.at[i]);
    move_tile<Unroll>(to, place, count);
  }
}

template <class Op, class T, int Unroll>
COLL_INLINE void reduce_copy(Staged /*tag*/) {
  static_assert(Unroll <= kMaxUnroll);
  constexpr size_t tile = size_t{kThreads} * kPackSize<T> * Unroll;
  const size_t count = operands.copy.count;
  for (size_t at = blockIdx.x * tile; at < count; at += gridDim.x * tile)
    copy_staged_tile<Op, T, Unroll>(at, static_cast<int>(count - at < tile ? count - at : tile));
}

}  // namespace coll
