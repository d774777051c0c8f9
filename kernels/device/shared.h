// The shared memory of the dispatcher's blocks. dispatch.cu defines it; every function uses it.
#pragma once

#include "collectives_work.h"
#include "device/pack.h"

namespace coll {

constexpr int kMaxUnroll = 4;

union Operands {
  Copy copy;
  Rows rows;
};

extern __shared__ Operands operands;

struct Scratch {
  // The spare pack holds what a misaligned tile pushes past its end.
  PackBits packs[kThreads * kMaxUnroll + 1];

  template <class T>
  COLL_INLINE T* as() {
    return reinterpret_cast<T*>(packs);
  }
};

extern __shared__ Scratch scratch;

}  // namespace coll
