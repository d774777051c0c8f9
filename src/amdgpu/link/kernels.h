// Writes what each kernel needs into its descriptor and its metadata, so that the two agree.
#pragma once

#include <llvm/Support/JSON.h>

#include "amdgpu/descriptor.h"
#include "amdgpu/link/reach.h"

namespace fatlink::amdgpu {

struct LinkedKernel : KernelEntry {
  Descriptor fields;
  llvm::json::Object metadata;

  uint64_t maxThreads() const;
};

struct KernelSet {
  std::vector<LinkedKernel> kernels;
  Strings printfFormats;
};

// The kernels as the compiler described them.
KernelSet readKernels(const Program& program, const std::vector<KernelEntry>& entries);

// All that the kernel's code names, and the hardware fills at its start.
Registers registersOf(const LinkedKernel& kernel, const Needs& needs, const Processor& processor);

void applyNeeds(LinkedKernel& kernel, const Needs& needs, uint64_t lds, const Processor& processor,
                bool hasPrintf);

// The image's one metadata map.
llvm::json::Value mergeMetadata(KernelSet set, const Target& target);

}  // namespace fatlink::amdgpu
