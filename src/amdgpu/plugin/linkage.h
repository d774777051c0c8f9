// Which definitions an object keeps.
#pragma once

#include "calls.h"

namespace fatlink::plugin {

// HIP's headers define these as weak in every file, with all of printf behind them.
inline void makeRuntimeStubsDiscardable(Module& module) {
  // A precompiled header emits this after the user's variables, and a plain compile before them.
  if (GlobalVariable* format = module.getNamedGlobal("__const.__assert_fail.fmt")) {
    module.removeGlobalVariable(format);
    module.insertGlobalVariable(module.global_begin(), format);
  }
  for (const char* name :
       {"__assert_fail", "__assertfail", "__cxa_pure_virtual", "__cxa_deleted_virtual"})
    if (Function* stub = module.getFunction(name); stub != nullptr && stub->isWeakForLinker())
      if (!stub->isDeclaration()) stub->setLinkage(GlobalValue::LinkOnceODRLinkage);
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

// The same goes for clang 19's list of the kernels and variables that host code names under
// -fgpu-rdc, and for the declarations that it makes for that list.
inline void orderUsedExternalsByName(Module& module) {
  GlobalVariable* list = module.getNamedGlobal("__clang_gpu_used_external");
  auto* array = list == nullptr ? nullptr : dyn_cast<ConstantArray>(list->getInitializer());
  if (array == nullptr) return;
  SmallVector<Constant*> entries;
  for (Value* entry : array->operand_values()) entries.push_back(cast<Constant>(entry));
  sort(entries, [](Constant* left, Constant* right) {
    return left->stripPointerCasts()->getName() < right->stripPointerCasts()->getName();
  });
  for (Constant* entry : entries) {
    Value* symbol = entry->stripPointerCasts();
    if (auto* kernel = dyn_cast<Function>(symbol); kernel != nullptr && kernel->isDeclaration()) {
      kernel->removeFromParent();
      module.getFunctionList().push_back(kernel);
    } else if (auto* data = dyn_cast<GlobalVariable>(symbol);
               data != nullptr && data->isDeclaration()) {
      data->removeFromParent();
      module.insertGlobalVariable(data);
    }
  }
  list->setInitializer(ConstantArray::get(array->getType(), entries));
}

// Replaces the hash of a source's id in the names of symbols. LLVM 23 keeps a hash of each name
// too, and makes a missing one anew.
inline void renameSymbols(Module& module, StringRef from, StringRef to) {
  const auto renamed = [&](StringRef name) {
    const auto [before, after] = name.split(from);
    return (before + to + after).str();
  };
  for (GlobalValue& symbol : module.global_values()) {
    auto* object = dyn_cast<GlobalObject>(&symbol);
    if (Comdat* group = object ? object->getComdat() : nullptr;
        group && group->getName().contains(from)) {
      Comdat* made = module.getOrInsertComdat(renamed(group->getName()));
      made->setSelectionKind(group->getSelectionKind());
      object->setComdat(made);
    }
    if (!symbol.getName().contains(from)) continue;
    symbol.setName(renamed(symbol.getName()));
    SmallVector<StringRef> kinds;
    module.getMDKindNames(kinds);
    if (object != nullptr && is_contained(kinds, "guid")) object->setMetadata("guid", nullptr);
  }
}

// clang names a static variable after its source's id only if host code uses it. With that id on
// every one, two images can be seen to hold the same variable.
inline void nameStaticVariables(Module& module) {
  constexpr StringRef kIdPrefix = "__hip_cuid_";
  const auto id =
      find_if(module.globals(), [&](auto& each) { return each.getName().starts_with(kIdPrefix); });
  if (id == module.global_end()) return;
  for (GlobalVariable& variable : module.globals())
    if (variable.hasInternalLinkage() && !variable.isConstant() &&
        variable.getAddressSpace() != kLdsAddressSpace && !variable.getName().contains(".static."))
      variable.setName(variable.getName() + ".static." + id->getName().substr(kIdPrefix.size()));
}

}  // namespace fatlink::plugin
