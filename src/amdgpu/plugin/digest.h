// Names a module by its IR, without what changes from edit to edit and decides no instruction.
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/BLAKE3.h>

#include "calls.h"

namespace fatlink::plugin {

// Clang numbers the types of lambdas and templates through the whole module.
inline void dropTypeNames(Module& module) {
  for (StructType* type : module.getIdentifiedStructTypes()) type->setName("");
}

// The order of a value's uses can change the code that is made for it.
inline std::string bitcodeOf(const Module& module, bool withUseOrder) {
  SmallVector<char, 0> bitcode;
  BitcodeWriter writer(bitcode);
  writer.writeModule(module, withUseOrder);
  writer.writeStrtab();
  return {bitcode.data(), bitcode.size()};
}

inline std::string hashOf(StringRef bytes) {
  return toHex(BLAKE3::hash<16>(arrayRefFromStringRef(bytes)));
}

// The offsets of inline assembly in its source serve the code generator's diagnostics alone. In
// bitcode they would outlive the compiler that can read them, and differ with a precompiled header.
inline std::string digestOfWhole(Module& module, bool forObject) {
  const unsigned place = module.getMDKindID("srcloc");
  SmallVector<std::pair<Instruction*, MDNode*>> places;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      if (MDNode* node = instruction.getMetadata(place)) places.emplace_back(&instruction, node);

  for (const auto& [instruction, node] : places) instruction->setMetadata(place, nullptr);
  const std::string bitcode = bitcodeOf(module, true);
  if (forObject)
    for (const auto& [instruction, node] : places) instruction->setMetadata(place, node);
  return hashOf(bitcode);
}

// Bitcode lists every synchronisation scope that its context has met, in the order of meeting them,
// so a piece's would depend on the other pieces. Its text does not.
inline std::string digestOfPiece(const Module& module) {
  std::string text;
  raw_string_ostream stream(text);
  stream.SetBufferSize(size_t{1} << 16);
  (stream << module).flush();
  return hashOf(text);
}

// Leaves the optimiser and the code generator nothing to do.
inline void emptyModule(Module& module) {
  module.dropAllReferences();
  for (GlobalValue* symbol : to_vector(make_pointer_range(module.global_values()))) {
    symbol->replaceAllUsesWith(PoisonValue::get(symbol->getType()));
    symbol->eraseFromParent();
  }
  module.setModuleInlineAsm(StringRef());
  if (NamedMDNode* units = module.getNamedMetadata("llvm.dbg.cu")) units->eraseFromParent();
}

}  // namespace fatlink::plugin
