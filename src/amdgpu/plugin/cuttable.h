// Which modules can be cut into pieces.
#pragma once

#include <llvm/IR/InlineAsm.h>

#include "debug_info.h"

namespace fatlink::plugin {

// LLVM 23 keeps a module's assembly in fragments.
template <class Assembly>
std::string textOf(const Assembly& assembly) {
  std::string text;
  if constexpr (std::is_same_v<Assembly, std::string>)
    text = assembly;
  else
    for (const auto& fragment : assembly) text += fragment.Asm;
  return text;
}

inline bool anyAssembly(Module& module, function_ref<bool(StringRef)> matches) {
  if (matches(textOf(module.getModuleInlineAsm()))) return true;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      if (const auto* call = dyn_cast<CallBase>(&instruction); call && call->isInlineAsm())
        if (matches(cast<InlineAsm>(call->getCalledOperand())->getAsmString())) return true;
  return false;
}

// A directive such as .macro or .set reaches the functions that follow it.
inline bool hasDirective(StringRef assembly) {
  for (StringRef line; !assembly.empty();) {
    std::tie(line, assembly) = assembly.split('\n');
    if (line.ltrim().starts_with(".") || line.contains('=')) return true;
  }
  return false;
}

// The device libraries have some, and pieces know functions by name.
inline SmallVector<Function*> nameUnnamedFunctions(Module& module) {
  SmallVector<Function*> unnamed;
  for (Function& function : module) {
    if (function.hasName()) continue;
    unnamed.push_back(&function);
    function.setName("__unnamed_function_" + Twine(unnamed.size()));
  }
  return unnamed;
}

inline bool canBeCut(Module& module) {
  for (const NamedMDNode& list : module.named_metadata())
    if (!is_contained({"llvm.module.flags", "llvm.ident", "llvm.dbg.cu", "opencl.ocl.version",
                       "llvm.errno.tbaa"},
                      list.getName()))
      return false;
  for (const DICompileUnit* unit : module.debug_compile_units())
    if (!is_contained({DICompileUnit::LineTablesOnly, DICompileUnit::FullDebug},
                      unit->getEmissionKind()))
      return false;
  for (GlobalValue& symbol : module.global_values()) {
    if (isUsedList(symbol)) continue;
    if (symbol.hasSection() || isa<GlobalIFunc>(symbol)) return false;
    if (isa<GlobalAlias>(symbol) && functionBehind(&symbol) == nullptr) return false;
    if (!symbol.hasName() && !isLiteral(symbol)) return false;
  }
  for (Function& function : module)
    if ((isKernel(function) && function.hasLocalLinkage()) ||
        any_of(function, [](const BasicBlock& block) { return block.hasAddressTaken(); }))
      return false;
  return module.getModuleInlineAsm().empty() && !anyAssembly(module, hasDirective) &&
         canShareMetadata(module);
}

// Such as __cxa_pure_virtual, which HIP's headers put into every module. It stays in the image, and
// no other function calls it or is called by it.
inline bool isLoneExport(GlobalValue& symbol) {
  const auto isIntrinsic = [](GlobalValue* named) { return named->getName().starts_with("llvm."); };
  if (!isa<Function>(symbol) || isKernel(cast<Function>(symbol)) ||
      any_of(symbol.users(), IsaPred<Instruction>) || symbol.hasHiddenVisibility() ||
      symbol.isDiscardableIfUnused())
    return false;
  const References references = referencesOf(symbol);
  return references.indirectCalls.empty() && all_of(references.symbols, isIntrinsic);
}

// A self-contained module's pieces must have the code that the compiler makes of the whole. So it
// must define all that it calls, and the image must keep no function for its own sake.
inline bool keepsOnlyWhatKernelsReach(Module& module) {
  if (any_of(module, [](const Function& function) {
        return function.isDeclaration() && !function.isIntrinsic() && !function.use_empty();
      }))
    return false;
  SymbolSet kept = usedList(module, false);
  kept.set_union(usedList(module, true));
  return none_of(module.global_values(), [&](GlobalValue& symbol) {
    const Function* function = functionBehind(&symbol);
    if (symbol.hasAppendingLinkage() && !isUsedList(symbol)) return true;
    if (function == nullptr || function->isDeclaration() || isKernel(*function) ||
        isLoneExport(symbol))
      return false;
    return kept.contains(&symbol) || (isa<GlobalAlias>(symbol) && isAddressTaken(symbol)) ||
           !(symbol.hasLocalLinkage() || symbol.hasHiddenVisibility() ||
             symbol.hasLinkOnceLinkage());
  });
}

}  // namespace fatlink::plugin
