// Early cut-off: telling that a module is the one that was compiled last time.
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/BLAKE3.h>

#include "calls.h"

namespace fatlink::plugin {

// The places of inline assembly serve diagnostics alone, and move with any edit of a header.
inline std::string digestOf(Module& module) {
  const unsigned place = module.getMDKindID("srcloc");
  SmallVector<std::pair<Instruction*, MDNode*>> places;
  for (Function& function : module)
    for (BasicBlock& block : function)
      for (Instruction& instruction : block)
        if (MDNode* node = instruction.getMetadata(place)) places.emplace_back(&instruction, node);

  for (const auto& [instruction, node] : places) instruction->setMetadata(place, nullptr);
  SmallVector<char, 0> bitcode;
  BitcodeWriter writer(bitcode);
  writer.writeModule(module, /*ShouldPreserveUseListOrder=*/true);
  writer.writeStrtab();
  for (const auto& [instruction, node] : places) instruction->setMetadata(place, node);
  return toHex(BLAKE3::hash(arrayRefFromStringRef(StringRef(bitcode.data(), bitcode.size()))));
}

// Leaves the optimiser and the code generator nothing to do.
inline void emptyModule(Module& module) {
  module.dropAllReferences();
  for (GlobalValue* symbol : to_vector(make_pointer_range(module.global_values()))) {
    symbol->replaceAllUsesWith(PoisonValue::get(symbol->getType()));
    symbol->eraseFromParent();
  }
}

}  // namespace fatlink::plugin
