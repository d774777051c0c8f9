// Which definitions an object keeps.
#pragma once

#include "calls.h"

namespace fatlink::plugin {

// HIP's headers define these as weak in every file, with all of printf behind them.
inline void makeRuntimeStubsDiscardable(Module& module) {
  for (const char* name :
       {"__assert_fail", "__assertfail", "__cxa_pure_virtual", "__cxa_deleted_virtual"})
    if (Function* stub = module.getFunction(name); stub != nullptr && stub->isWeakForLinker())
      if (!stub->isDeclaration()) stub->setLinkage(GlobalValue::LinkOnceODRLinkage);
}

// A bitcode library may define functions, for others to call, that it could otherwise drop.
inline void keepLibraryDefinitions(Module& module) {
  for (GlobalValue& symbol : module.global_values())
    if (symbol.hasLinkOnceLinkage())
      symbol.setLinkage(GlobalValue::getWeakLinkage(symbol.hasLinkOnceODRLinkage()));
}

// Sources that are written for wrapper kernels each define the LDS variables that they share.
inline void letLdsDefinitionsRepeat(Module& module) {
  for (GlobalVariable& variable : module.globals())
    if (variable.getAddressSpace() == kLdsAddressSpace && !variable.isDeclaration() &&
        variable.hasExternalLinkage())
      variable.setLinkage(GlobalValue::WeakAnyLinkage);
}

// The summary refers to functions by symbol, and one of private linkage has none.
inline void giveFunctionsSymbols(Module& module) {
  for (GlobalValue& symbol : module.global_values()) {
    if (functionBehind(&symbol) == nullptr) continue;
    if (symbol.hasPrivateLinkage()) symbol.setLinkage(GlobalValue::InternalLinkage);
    if (!symbol.hasName()) symbol.setName("unnamed");
  }
}

// Clang emits the variables that host code names in the order of a hash table of pointers, which
// differs from run to run.
inline void orderVariablesByName(Module& module) {
  SmallVector<GlobalVariable*> variables;
  for (GlobalVariable& variable : module.globals())
    if (variable.isExternallyInitialized()) variables.push_back(&variable);
  sort(variables, [](auto* left, auto* right) { return left->getName() < right->getName(); });
  for (GlobalVariable* variable : variables) {
    module.removeGlobalVariable(variable);
    module.insertGlobalVariable(variable);
  }
}

}  // namespace fatlink::plugin
