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

// Copies everything, given that all pointers have the same skew in runs of Size elements.
template <class Op, class T, class Access, int Size, int Unroll>
COLL_INLINE void copy_all() {
  const size_t count = operands.copy.count;
  const auto [head, tail] = cut_into_packs<T, Size>(source<T>(0), count);
  size_t rest = 0;
  switch (operands.copy.source_count) {
    case 1:
      rest = copy_tiles<Op, T, Access, Size, Unroll, 1>(head, tail);
      break;
    case 2:
      rest = copy_tiles<Op, T, Access, Size, Unroll, 2>(head, tail);
      break;
    case 3:
      rest = copy_tiles<Op, T, Access, Size, Unroll, 3>(head, tail);
      break;
    default:
      rest = copy_tiles<Op, T, Access, Size, Unroll, 0>(head, tail);
  }
  copy_rest<Op, T, Access, Size>(rest, tail);
  if constexpr (Size > 1) {
    copy_rest<Op, T, Access, 1>(0, head);
    copy_rest<Op, T, Access, 1>(tail, count);
  }
}

// The address bits in which any two of the pointers differ.
COLL_INLINE uintptr_t differing_address_bits() {
  const Copy& copy = operands.copy;
  const auto first = reinterpret_cast<uintptr_t>(copy.sources[0]);
  uintptr_t bits = 0;
#pragma unroll 1
  for (int s = 1; s < copy.source_count; ++s)
    bits |= first ^ reinterpret_cast<uintptr_t>(copy.sources[s]);
#pragma unroll 1
  for (int d = 0; d < copy.destination_count; ++d)
    bits |= first ^ reinterpret_cast<uintptr_t>(copy.destinations[d]);
  return bits;
}

// Through registers, in the widest accesses that all pointers allow: packs, words or elements.
template <class Op, class T, int Unroll, class Access>
COLL_INLINE void reduce_copy(Access /*tag*/) {
  const uintptr_t differing = differing_address_bits();
  if (differing % sizeof(PackBits) == 0) return copy_all<Op, T, Access, kPackSize<T>, Unroll>();
  if constexpr (sizeof(T) < 8) {
    constexpr size_t word = sizeof(T) < 4 ? 4 : 8;
    if (differing % word == 0) return copy_all<Op, T, Access, word / sizeof(T), Unroll>();
  }
  copy_all<Op, T, Access, 1, 2 * Unroll>();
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
