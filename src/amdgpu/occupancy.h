// How many waves of a kernel one SIMD holds at a time, by the rules of clang's own remarks.
#pragma once

#include "amdgpu/target.h"
#include "inspect/image.h"

namespace fatlink::amdgpu {

struct Demand {
  uint64_t vgprs = 0;  // As the descriptor asks, which may be more than the code uses.
  uint64_t sgprs = 0;
  uint64_t lds = 0;
  unsigned waveSize = 0;
  bool pairsComputeUnits = false;  // It runs in workgroup processor mode.
  unsigned maxThreads = 0;
};

// The block size is the launch's, else the largest that the kernel allows.
Occupancy occupancyOf(const Processor& processor, const Demand& demand, const Launch& launch);

}  // namespace fatlink::amdgpu
