#pragma once
#include "../gpu.h"
constexpr unsigned kThreads = 128;
struct Work {
  unsigned value[kThreads];
};
extern __shared__ Work work;
__device__ unsigned reverse();
__device__ unsigned rotate();
