// Makes a module of one piece, at a cost that depends on the piece alone. It shares the types,
// constants and metadata of the whole, and holds nothing that tells what else the whole has.
#pragma once

#include <llvm/ADT/StringSet.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "copies.h"
#include "cut.h"

namespace fatlink::plugin {

// With the attributes of the original, and no body or initialiser yet.
inline GlobalValue* declareIn(Module& module, GlobalValue& original, bool isDefined) {
  // Literals are numbered through the whole module.
  const StringRef name = isLiteral(original) && isDefined ? ".literal" : original.getName();
  const auto linkage = original.getLinkage();
  const unsigned space = original.getAddressSpace();
  if (auto* variable = dyn_cast<GlobalVariable>(&original)) {
    auto* made =
        new GlobalVariable(module, variable->getValueType(), variable->isConstant(), linkage,
                           nullptr, name, nullptr, variable->getThreadLocalMode(), space);
    made->copyAttributesFrom(variable);
    return made;
  }
  if (auto* alias = dyn_cast<GlobalAlias>(&original); alias != nullptr && isDefined) {
    GlobalAlias* made = GlobalAlias::create(alias->getValueType(), space, linkage, name, &module);
    made->copyAttributesFrom(alias);
    return made;
  }
  Function* function = functionBehind(&original);
  Function* made = Function::Create(function->getFunctionType(), linkage, space, name, &module);
  if (isDefined || function->isDeclaration()) made->copyAttributesFrom(function);
  made->setCallingConv(function->getCallingConv());
  return made;
}

inline void copyBody(Function& from, Function& to, ValueToValueMapTy& map) {
  for (const auto& [argument, copy] : zip(from.args(), to.args())) map[&argument] = &copy;
  for (BasicBlock& block : from) map[&block] = CloneBasicBlock(&block, map, "", &to);
  to.copyMetadata(&from, 0);
  // The offsets of inline assembly in its source move with any edit of a header.
  const unsigned sourceOffset = to.getContext().getMDKindID("srcloc");
  for (Instruction& instruction : instructions(to)) instruction.setMetadata(sourceOffset, nullptr);
  // A variable's value in the debug information may be a symbol that the piece lacks.
  RemapFunction(to, map, RF_NoModuleLevelChanges | RF_NullMapMissingGlobalValues);
}

inline void copyDefinition(GlobalValue& from, GlobalValue& to, ValueToValueMapTy& map) {
  if (auto* function = dyn_cast<Function>(&from)) {
    copyBody(*function, cast<Function>(to), map);
  } else if (auto* variable = dyn_cast<GlobalVariable>(&from)) {
    cast<GlobalVariable>(to).setInitializer(MapValue(variable->getInitializer(), map));
    cast<GlobalVariable>(to).copyMetadata(variable, 0);
  } else {
    cast<GlobalAlias>(to).setAliasee(MapValue(cast<GlobalAlias>(from).getAliasee(), map));
  }
  if (isa<GlobalObject>(from) && from.hasComdat())
    cast<GlobalObject>(to).setComdat(
        to.getParent()->getOrInsertComdat(from.getComdat()->getName()));
}

inline void setLinkageInPiece(const Cutter& cutter, const Piece& piece, GlobalValue* original,
                              GlobalValue& made) {
  const auto share = [&](GlobalValue::LinkageTypes linkage) {
    made.setName(original->getName());
    shareAs(made, linkage, sharedVisibilityOf(*original));
  };
  if (original->isDeclaration()) return;
  if (!piece.definitions.contains(original)) return share(GlobalValue::ExternalLinkage);
  if (piece.roots.contains(original)) {
    if (original->hasLocalLinkage()) share(GlobalValue::ExternalLinkage);
    if (original->hasLinkOnceLinkage())
      made.setLinkage(GlobalValue::getWeakLinkage(original->hasLinkOnceODRLinkage()));
  } else if (auto* function = dyn_cast<Function>(&made)) {
    // The optimiser treats a function by its linkage, which is the whole module's until the link.
    if (!cutter.isSelfContained() && !function->hasAvailableExternallyLinkage())
      makePrivateCopy(*function);
  } else if (isLds(made)) {
    if (made.hasLocalLinkage() && cutter.isSharedLds(original))
      share(GlobalValue::LinkOnceODRLinkage);
  } else if (cutter.isRoot(original)) {
    cast<GlobalVariable>(made).setComdat(nullptr);
    share(GlobalValue::AvailableExternallyLinkage);
  } else if (made.hasLocalLinkage() && isKnownConstant(made) && !isLiteral(made)) {
    cast<GlobalVariable>(made).addAttribute(kCopyAttribute);
  }
}

inline void copyModuleProperties(Module& whole, Module& module) {
  module.setDataLayout(whole.getDataLayout());
  module.setTargetTriple(whole.getTargetTriple());
  for (NamedMDNode& list : whole.named_metadata()) {
    if (list.getName() == "llvm.dbg.cu") continue;
    const SetVector<MDNode*> nodes(list.op_begin(), list.op_end());
    for (MDNode* node : nodes) module.getOrInsertNamedMetadata(list.getName())->addOperand(node);
  }
}

// LLVM's AlwaysInliner takes callees in the module's order, and the order of the instructions that
// it leaves reaches the schedule. So those keep the order of the whole. The rest go by the piece's
// own references, which no edit of another piece can change.
inline SymbolSet symbolsInOrder(const Cutter& cutter, const Piece& piece) {
  SmallVector<GlobalValue*> definitions(piece.definitions.getArrayRef());
  auto* const inlined =
      std::stable_partition(definitions.begin(), definitions.end(), [](auto* symbol) {
        return !isa<Function>(symbol) ||
               !cast<Function>(symbol)->hasFnAttribute(Attribute::AlwaysInline);
      });
  std::sort(inlined, definitions.end(), [&](GlobalValue* left, GlobalValue* right) {
    return cutter.positionOf(left) < cutter.positionOf(right);
  });
  SymbolSet symbols(definitions.begin(), definitions.end());
  for (GlobalValue* definition : piece.definitions)
    symbols.set_union(cutter.referencesIn(definition).symbols);
  return symbols;
}

// Adds to `promoted` the local symbols that the piece's object may have as global ones.
inline std::unique_ptr<Module> extract(Module& whole, const Cutter& cutter, const Piece& piece,
                                       StringSet<>& promoted) {
  auto module = std::make_unique<Module>("piece", whole.getContext());
  const SymbolSet symbols = symbolsInOrder(cutter, piece);
  ValueToValueMapTy map;
  const auto copyOf = [&](GlobalValue* symbol) { return cast<GlobalValue>(map[symbol]); };
  for (GlobalValue* symbol : symbols)
    map[symbol] = declareIn(*module, *symbol, piece.definitions.contains(symbol));
  for (GlobalValue* symbol : piece.definitions) copyDefinition(*symbol, *copyOf(symbol), map);
  for (GlobalValue* symbol : symbols) {
    setLinkageInPiece(cutter, piece, symbol, *copyOf(symbol));
    if (symbol->hasLocalLinkage() && (isa<GlobalVariable>(symbol) || piece.roots.contains(symbol)))
      promoted.insert(symbol->getName());
  }
  for (GlobalValue* symbol : cutter.sharedCopiesIn(piece))
    if (auto* function = dyn_cast<Function>(symbol); function && !cutter.isSurelyInlined(*function))
      cast<Function>(copyOf(symbol))->addFnAttr(kOtherCallersAttribute);

  // The link keeps the section of a symbol in llvm.used even if nothing refers to it.
  SmallVector<GlobalValue*> retained;
  for (GlobalValue* root : piece.roots)
    if (cutter.isRetained(root)) retained.push_back(copyOf(root));
  if (!retained.empty()) appendToUsed(*module, retained);
  copyModuleProperties(whole, *module);
  if (cutter.isSelfContained())
    recordUseOrder(
        *module, [&](Function& copy) { return whole.getFunction(copy.getName()); },
        cutter.symbolRanks());
  return module;
}

}  // namespace fatlink::plugin
