// How many blocks of a kernel one NVIDIA multiprocessor holds at a time.
#pragma once

#include <cstdint>

#include "core/image.h"

namespace fatlink::nvidia {

struct Demand {
  unsigned registers = 0;
  uint64_t sharedMemory = 0;  // Static, without what the system reserves in each block.
  unsigned barriers = 0;
  std::optional<unsigned> maxThreads;  // Its launch bounds.
};

// What the system takes of each block's shared memory. `processor` is 90 for sm_90a.
unsigned reservedSharedMemory(unsigned processor);

// The block size is the launch's, else the kernel's bound, else the largest of those that give the
// most warps. Nothing for a processor whose limits are not known.
std::optional<Occupancy> occupancyOf(unsigned processor, const Demand& demand,
                                     const Launch& launch);

}  // namespace fatlink::nvidia
