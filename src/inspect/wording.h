// The phrases in which tables and budget errors explain a figure.
#pragma once

#include "inspect/causes.h"

namespace fatlink {

// "dispatch > reduce > heavy"
std::string describeChain(const Image& image, const Chain& chain);

// "110 in heavy(int*), through dispatch > reduce > heavy"
std::string describeCause(const Image& image, const Kernel& kernel, const Causes& explanation,
                          const Cause& cause);

// "registers, shared memory"
std::string describeLimits(const Occupancy& occupancy);

// "4 of 8 waves per SIMD (50%) with blocks of 256 threads, limited by registers"
std::string describeOccupancy(const Occupancy& occupancy);

}  // namespace fatlink
