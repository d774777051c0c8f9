// Writes what each kernel needs into its descriptor and its metadata, so that the two agree.
#pragma once

#include <cstdint>

#include "amdgpu/link/reach.h"
#include "amdgpu/metadata.h"

namespace fatlink::amdgpu {

struct LinkedKernel : KernelEntry {
  Descriptor fields;
  MetadataMap metadata;

  uint64_t maxThreads() const;
};

// The kernels as the compiler described them.
std::vector<LinkedKernel> readKernels(const Program& program,
                                      const std::vector<KernelEntry>& entries, Metadata& metadata);

// All that the kernel's code names, and the hardware fills at its start.
Registers registersOf(const LinkedKernel& kernel, const Needs& needs, const Processor& processor);

void applyNeeds(LinkedKernel& kernel, const Needs& needs, uint64_t lds, const Processor& processor,
                bool hasPrintf);

}  // namespace fatlink::amdgpu
