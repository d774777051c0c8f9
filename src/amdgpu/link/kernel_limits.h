// Refuses a kernel that could not start, and warns of one that needs care at its launch.
#pragma once

#include "amdgpu/link/kernels.h"
#include "amdgpu/link/lds_layout.h"

namespace fatlink::amdgpu {

// `needs` and the layout's sizes are by kernel.
void checkKernelLimits(const LinkGraph& graph, const std::vector<LinkedKernel>& kernels,
                       const std::vector<Needs>& needs, const LdsLayout& layout,
                       const Processor& processor, bool warns);

}  // namespace fatlink::amdgpu
