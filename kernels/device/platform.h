// What HIP and CUDA spell differently.
#pragma once

#include <cstdint>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define COLL_GPU(name) hip##name
// Without it, AMD code reaches global memory through slower generic addresses.
#define COLL_GLOBAL __attribute__((address_space(1)))
#else
#include <cuda_runtime.h>
#define COLL_GPU(name) cuda##name
#define COLL_GLOBAL
#endif

#define COLL_INLINE __device__ __forceinline__

namespace coll {

constexpr int kThreads = 256;
constexpr size_t kMaxBlocks = 2048;

#ifdef __GFX9__
constexpr int kWave = 64;
#else
constexpr int kWave = 32;
#endif

__host__ __device__ constexpr size_t divide_up(size_t count, size_t step) {
  return (count + step - 1) / step;
}

template <class To, class From>
COLL_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace coll
