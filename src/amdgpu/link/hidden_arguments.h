// The hidden arguments in a kernel's metadata. The runtime fills in only those that are declared.
#pragma once

#include <llvm/Support/JSON.h>

#include "amdgpu/summary.h"

namespace fatlink::amdgpu {

// Makes the kernel declare exactly those that hold a byte of `read`.
void declareHiddenArguments(llvm::json::Object& kernel, const HiddenBytes& read, bool hasPrintf);

// Drops only unread ones for which the runtime would set something up at each launch.
void dropCostlyHiddenArguments(llvm::json::Object& kernel, const HiddenBytes& read);

}  // namespace fatlink::amdgpu
