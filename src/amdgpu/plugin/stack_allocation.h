// LLVM 19 gives an allocation at run time the address at which the stack pointer ends up, so the
// next callee's frame lands on it. A second allocation of that size moves the pointer past it.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>

#include "calls.h"

namespace fatlink::plugin {

inline void protectStackAllocations(Module& module) {
  if (LLVM_VERSION_MAJOR > 19) return;
  SmallVector<AllocaInst*> allocations;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      if (auto* allocation = dyn_cast<AllocaInst>(&instruction))
        if (!allocation->isStaticAlloca()) allocations.push_back(allocation);

  for (AllocaInst* allocation : allocations) {
    IRBuilder<> builder(allocation->getNextNode());
    Instruction* spacer = builder.Insert(allocation->clone());
    builder.CreateLoad(builder.getInt8Ty(), spacer, /*isVolatile=*/true);
  }
}

}  // namespace fatlink::plugin
