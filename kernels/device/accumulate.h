// Combines every row of a matrix into a vector of totals: totals[c] = totals[c] op matrix[*][c].
//
// A block works on a tile of columns. Its threads form kLayers layers, each of which takes every
// kLayers-th row, and the layers meet in shared memory.
#pragma once

#include "device/pack.h"

namespace coll {

constexpr int kTileRuns = 32;
constexpr int kLayers = kThreads / kTileRuns;

// One block takes all the rows of its columns, so results are the same on every run.
struct Split {
  static constexpr size_t kSliceRows = SIZE_MAX / 2;

  template <class Op, class T>
  static COLL_INLINE void add_to(T* total, Wide<T> value) {
    *total = narrow<T>(Op::apply(widen(*total), value));
  }
};

// Blocks share the rows too, and add their sums with the hardware's atomics. That fills the GPU
// when there are few columns, but rounds floating-point sums in no fixed order.
struct Atomic {
  static constexpr size_t kSliceRows = 128;

  template <class Op, class T>
  static COLL_INLINE void add_to(T* total, Wide<T> value) {
    static_assert(std::is_same_v<Op, Sum>);
    if constexpr (std::is_integral_v<T>) {
      atomicAdd(reinterpret_cast<BitsOfSize<sizeof(T)>*>(total), value);
    } else {
#ifdef __HIP__
      unsafeAtomicAdd(total, value);
#else
      if constexpr (std::is_same_v<T, Half>)
        asm volatile("red.add.noftz.f16 [%0], %1;" ::"l"(total), "h"(narrow<T>(value).bits));
      else if constexpr (std::is_same_v<T, BFloat16>)
        asm volatile("red.add.noftz.bf16 [%0], %1;" ::"l"(total), "h"(narrow<T>(value).bits));
      else
        atomicAdd(total, value);
#endif
    }
  }
};

template <class T, class Algorithm>
unsigned accumulate_blocks(size_t rows, size_t columns) {
  const size_t tiles = divide_up(columns, size_t{kTileRuns} * kPackSize<T>);
  const size_t blocks = tiles * divide_up(rows, Algorithm::kSliceRows);
  return static_cast<unsigned>(blocks < kMaxBlocks ? blocks : kMaxBlocks);
}

// The reduction of rows first, first + kLayers, ... below `last`, of Size columns.
template <class Op, int Size, class T>
COLL_INLINE Values<T, Size> reduce_layer(const T* column, size_t first, size_t last, size_t pitch) {
  auto values = Values<T, Size>::filled(Op::template identity<T>());
#pragma unroll 4
  for (size_t row = first; row < last; row += kLayers)
    values.template combine<Op>(Values<T, Size>::load(column + row * pitch));
  return values;
}

// `columns` is a multiple of Size; `layers` has room for Size values from every thread.
template <class Op, class Algorithm, int Size, class T>
COLL_INLINE void accumulate_runs(T* totals, const T* matrix, size_t rows, size_t columns,
                                 size_t pitch, Wide<T>* layers) {
  constexpr int width = kTileRuns * Size;
  constexpr size_t height = Algorithm::kSliceRows;
  const size_t tiles = divide_up(columns, width);
  for (size_t item = blockIdx.x; item < tiles * divide_up(rows, height); item += gridDim.x) {
    const size_t left = item % tiles * width;
    const size_t top = item / tiles * height;
    const size_t bottom = rows - top < height ? rows : top + height;
    const size_t column = left + threadIdx.x % kTileRuns * Size;
    if (column < columns) {
      const size_t first = top + threadIdx.x / kTileRuns;
      const auto values = reduce_layer<Op, Size>(matrix + column, first, bottom, pitch);
#pragma unroll
      for (int i = 0; i < Size; ++i) layers[threadIdx.x * Size + i] = values.at[i];
    }
    __syncthreads();
    for (int c = threadIdx.x; c < width && left + c < columns; c += kThreads) {
      Wide<T> total = layers[c];
#pragma unroll
      for (int layer = 1; layer < kLayers; ++layer)
        total = Op::apply(total, layers[layer * width + c]);
      Algorithm::template add_to<Op>(totals + left + c, total);
    }
    __syncthreads();
  }
}

template <class Op, class Algorithm, class T>
COLL_INLINE void accumulate(T* totals, const T* matrix, size_t rows, size_t columns, size_t pitch) {
  constexpr int size = kPackSize<T>;
  __shared__ Wide<T> layers[kThreads * size];
  // Packs need every row to have the same skew.
  const Cut cut = pitch % size == 0 ? cut_into_packs(matrix, columns) : Cut{columns, columns};
  accumulate_runs<Op, Algorithm, 1>(totals, matrix, rows, cut.head, pitch, layers);
  accumulate_runs<Op, Algorithm, size>(totals + cut.head, matrix + cut.head, rows,
                                       cut.tail - cut.head, pitch, layers);
  accumulate_runs<Op, Algorithm, 1>(totals + cut.tail, matrix + cut.tail, rows, columns - cut.tail,
                                    pitch, layers);
}

}  // namespace coll
