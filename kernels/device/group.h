// Reductions and scans of one value per thread, over part of a wave, a wave or the block.
//
// Every thread of the block must make the same calls. `reduce` gives the group's first thread the
// total. `scan` gives each thread the reduction of the values before its own, and the total.
#pragma once

#include "device/shared.h"

namespace coll {

template <class W>
struct Prefix {
  W before;
  W total;
};

#ifdef __HIP__
#define COLL_SHUFFLE(kind, value, lane, width) __shfl##kind(value, lane, width)
#else
#define COLL_SHUFFLE(kind, value, lane, width) __shfl##kind##_sync(~0u, value, lane, width)
#endif

// Through shared memory alone.
struct Tree {
  template <class Op, int Group, class W>
  static COLL_INLINE W reduce(W value, W /*identity*/) {
    W* mine = scratch.as<W>() + threadIdx.x;
    const int rank = threadIdx.x % Group;
#pragma unroll
    for (int half = Group / 2; half > 0; half /= 2) {
      if (rank >= half && rank < 2 * half) *mine = value;
      __syncthreads();
      if (rank < half) value = Op::apply(value, mine[half]);
    }
    __syncthreads();
    return value;
  }

  // Steps write to two buffers in turn, so that each needs one barrier.
  template <class Op, int Group, class W>
  static COLL_INLINE Prefix<W> scan(W value, W identity) {
    W* mine = scratch.as<W>() + threadIdx.x;
    W* next = mine + kThreads;
    const int rank = threadIdx.x % Group;
    *mine = value;
    __syncthreads();
#pragma unroll
    for (int step = 1; step < Group; step *= 2) {
      if (rank >= step) value = Op::apply(mine[-step], value);
      *next = value;
      __syncthreads();
      W* const written = next;
      next = mine;
      mine = written;
    }
    const Prefix<W> prefix{rank > 0 ? mine[-1] : identity, mine[Group - 1 - rank]};
    __syncthreads();
    return prefix;
  }
};

// Joins the totals of a block's waves, which each wave's lane `holder` has.
template <class Op, class W>
COLL_INLINE Prefix<W> across_waves(W wave_total, int holder, W identity) {
  W* totals = scratch.as<W>();
  const int wave = threadIdx.x / kWave;
  if (static_cast<int>(threadIdx.x % kWave) == holder) totals[wave] = wave_total;
  __syncthreads();
  Prefix<W> prefix{identity, identity};
#pragma unroll
  for (int other = 0; other < kThreads / kWave; ++other) {
    if (other == wave) prefix.before = prefix.total;
    prefix.total = Op::apply(prefix.total, totals[other]);
  }
  __syncthreads();
  return prefix;
}

// Through lane shuffles, with shared memory only between waves.
struct Shuffle {
  template <class Op, int Group, class W>
  static COLL_INLINE W reduce(W value, W identity) {
    constexpr int width = Group < kWave ? Group : kWave;
#pragma unroll
    for (int half = width / 2; half > 0; half /= 2)
      value = Op::apply(value, COLL_SHUFFLE(_xor, value, half, width));
    return Group <= kWave ? value : across_waves<Op>(value, 0, identity).total;
  }

  template <class Op, int Group, class W>
  static COLL_INLINE Prefix<W> scan(W value, W identity) {
    constexpr int width = Group < kWave ? Group : kWave;
    const int lane = threadIdx.x % width;
#pragma unroll
    for (int step = 1; step < width; step *= 2) {
      const W lower = COLL_SHUFFLE(_up, value, step, width);
      if (lane >= step) value = Op::apply(lower, value);
    }
    const W lower = COLL_SHUFFLE(_up, value, 1, width);
    const W before = lane > 0 ? lower : identity;
    if constexpr (Group <= kWave) {
      return {before, COLL_SHUFFLE(, value, width - 1, width)};
    } else {
      const Prefix<W> waves = across_waves<Op>(value, kWave - 1, identity);
      return {Op::apply(waves.before, before), waves.total};
    }
  }
};

// Through instructions that only some architectures have, for 32-bit integers.
struct Native {
  template <class Op, int Group, class W>
  static COLL_INLINE W reduce(W value, W identity) {
    if (Group < kWave) return Shuffle::reduce<Op, Group>(value, identity);
    value = wave_total<Op>(value, identity);
    return Group == kWave ? value : across_waves<Op>(value, 0, identity).total;
  }

 private:
#if defined(__GFX9__)
  // Combines each lane with the one that a DPP control names, where there is one.
  template <class Op, int Control, int RowMask, class W>
  static COLL_INLINE W dpp(W value, W identity) {
    const int moved = __builtin_amdgcn_update_dpp(
        static_cast<int>(identity), static_cast<int>(value), Control, RowMask, 0xf, false);
    return Op::apply(value, static_cast<W>(moved));
  }

  template <class Op, class W>
  static COLL_INLINE W wave_total(W value, W identity) {
    constexpr int kShiftRight = 0x110, kBroadcast15 = 0x142, kBroadcast31 = 0x143;
    value = dpp<Op, kShiftRight + 1, 0xf>(value, identity);
    value = dpp<Op, kShiftRight + 2, 0xf>(value, identity);
    value = dpp<Op, kShiftRight + 4, 0xf>(value, identity);
    value = dpp<Op, kShiftRight + 8, 0xf>(value, identity);
    value = dpp<Op, kBroadcast15, 0xa>(value, identity);
    value = dpp<Op, kBroadcast31, 0xc>(value, identity);
    return __builtin_amdgcn_readlane(value, kWave - 1);
  }
#elif __CUDA_ARCH__ >= 800
  template <class Op, class W>
  static COLL_INLINE W wave_total(W value, W /*identity*/) {
    if constexpr (std::is_same_v<Op, Min>)
      return __reduce_min_sync(~0u, value);
    else if constexpr (std::is_same_v<Op, Max>)
      return __reduce_max_sync(~0u, value);
    else
      return __reduce_add_sync(~0u, value);
  }
#else
  template <class Op, class W>
  static __device__ W wave_total(W value, W identity);
#endif
};

// Calls visit(group), where the type of `group` says how many threads should share a row. Even the
// smallest group has a thread for each element of a pack.
template <class T, class Visit>
COLL_INLINE void with_group_for(size_t length, Visit visit) {
  if (length <= 16 * kPackSize<T>)
    visit(std::integral_constant<int, 16>{});
  else if (length <= 128 * kPackSize<T>)
    visit(std::integral_constant<int, kWave>{});
  else
    visit(std::integral_constant<int, kThreads>{});
}

// Calls visit(row, length) for the group's rows. A group with no row left gets length 0.
template <int Group, class Visit>
COLL_INLINE void for_each_row(const Rows& rows, Visit visit) {
  constexpr size_t groups = kThreads / Group;
  for (size_t first = blockIdx.x * groups; first < rows.rows; first += gridDim.x * groups) {
    const size_t row = first + threadIdx.x / Group;
    visit(row, row < rows.rows ? rows.length : 0);
  }
}

}  // namespace coll
