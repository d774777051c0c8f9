// How many waves of a kernel one SIMD holds at a time, by the rules of clang's own remarks.
#pragma once

#include <cstdint>

#include "amdgpu/descriptor.h"
#include "core/image.h"

namespace fatlink::amdgpu {

// The most waves that these counts of registers allow, as metadata gives them.
unsigned wavesByRegisters(const Processor& processor, unsigned waveSize, uint64_t vgprs,
                          uint64_t sgprs);

// The block size is the launch's, else `maxThreads`.
Occupancy occupancyOf(const Processor& processor, const Descriptor& kernel, uint64_t sgprs,
                      unsigned maxThreads, const Launch& launch);

}  // namespace fatlink::amdgpu
