// What each definition of a module refers to.
#pragma once

#include <llvm/Transforms/Utils/GlobalStatus.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "calls.h"

namespace fatlink::plugin {

using SymbolSet = SetVector<GlobalValue*>;

struct References {
  SymbolSet symbols;  // In the order in which the definition first names them.
  SymbolSet callees;
  SymbolSet addresses;  // Those that it uses in any way but a call.
  SmallVector<FunctionType*> indirectCalls;
  uint64_t instructions = 0;
};

inline void addSymbolsIn(Value* value, References& references) {
  if (auto* symbol = dyn_cast<GlobalValue>(value)) {
    references.symbols.insert(symbol);
    references.addresses.insert(symbol);
  } else if (auto* constant = dyn_cast<Constant>(value)) {
    for (Value* part : constant->operands()) addSymbolsIn(part, references);
  }
}

inline References referencesOf(GlobalValue& definition) {
  References references;
  for (Value* operand : definition.operands()) addSymbolsIn(operand, references);
  auto* function = dyn_cast<Function>(&definition);
  if (function == nullptr) return references;
  for (Instruction& instruction : instructions(*function)) {
    ++references.instructions;
    auto* call = dyn_cast<CallBase>(&instruction);
    for (const Use& operand : instruction.operands()) {
      const bool isCallee = call != nullptr && call->isCallee(&operand) && !call->isInlineAsm();
      if (isCallee && isa<Function, GlobalAlias>(operand)) {
        references.symbols.insert(cast<GlobalValue>(operand));
        references.callees.insert(cast<GlobalValue>(operand));
        continue;
      }
      if (isCallee) references.indirectCalls.push_back(call->getFunctionType());
      addSymbolsIn(operand, references);
    }
  }
  return references;
}

inline bool isLds(const GlobalValue& symbol) {
  return symbol.getAddressSpace() == kLdsAddressSpace;
}

// The optimiser may read its value at compile time.
inline bool isKnownConstant(const GlobalValue& symbol) {
  const auto* variable = dyn_cast<GlobalVariable>(&symbol);
  return variable != nullptr && variable->isConstant() && variable->hasDefinitiveInitializer();
}

// Whether the program can learn its address, and compare that with another piece's.
inline bool showsAddress(const GlobalValue& symbol) {
  GlobalStatus status;
  return GlobalStatus::analyzeGlobal(&symbol, status) || status.IsCompared;
}

// A constant that may be copied. Either nothing sees its address, or it is a C string, whose copies
// the linker merges, or it has no name, as with the tables of the device libraries' malloc.
inline bool isLiteral(const GlobalValue& symbol) {
  if (!isKnownConstant(symbol) || !symbol.hasLocalLinkage() || !symbol.hasGlobalUnnamedAddr())
    return false;
  const auto* text = dyn_cast<ConstantDataArray>(cast<GlobalVariable>(symbol).getInitializer());
  return (text != nullptr && text->isCString()) || !symbol.hasName() || !showsAddress(symbol);
}

inline bool isUsedList(const GlobalValue& symbol) {
  return symbol.getName() == "llvm.used" || symbol.getName() == "llvm.compiler.used";
}

inline SymbolSet usedList(Module& module, bool compilerUsed) {
  SmallVector<GlobalValue*> symbols;
  collectUsedGlobalVariables(module, symbols, compilerUsed);
  return {symbols.begin(), symbols.end()};
}

}  // namespace fatlink::plugin
