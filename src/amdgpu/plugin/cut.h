// Cuts a module into pieces that can be optimised and generated apart.
//
// A root is a definition that the object must have, and exactly one piece owns it. A piece also
// holds a copy of all that the optimiser could take into its roots: the functions that they call
// and the constants that they read. Everything else is only declared. The variables among the roots
// make one piece. Each function makes its own, unless it is joined with others:
//
// - An alias is joined with its target.
// - Roots that use one static variable are joined, so that the optimiser sees every access to it.
// - Roots that would each spend much of their time on the same callee are joined in buckets.
// - So are tiny roots, in a module that has hundreds of them.
//
// - In a self-contained module, so are the roots that the driver finds to share a real call, unless
//   their copies of the callee came out alike.
//
// A function that is no root gets a piece of its own only if generated code still has its address.
#pragma once

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/xxhash.h>

#include <map>

#include "references.h"
#include "use_order.h"

namespace fatlink::plugin {

struct Piece {
  SymbolSet roots;
  SymbolSet definitions;  // The roots, then the copies.
  uint64_t instructions = 0;
};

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

inline bool canBeCut(Module& module) {
  for (const NamedMDNode& list : module.named_metadata())
    if (!is_contained({"llvm.module.flags", "llvm.ident", "llvm.dbg.cu", "opencl.ocl.version",
                       "llvm.errno.tbaa"},
                      list.getName()))
      return false;
  for (const DICompileUnit* unit : module.debug_compile_units())
    if (unit->getEmissionKind() != DICompileUnit::LineTablesOnly) return false;
  for (GlobalValue& symbol : module.global_values()) {
    if (isUsedList(symbol)) continue;
    if (symbol.hasSection() || symbol.isUsedByMetadata() || isa<GlobalIFunc>(symbol)) return false;
    if (isa<GlobalAlias>(symbol) && functionBehind(&symbol) == nullptr) return false;
    if (!symbol.hasName() && !isLiteral(symbol)) return false;
  }
  for (Function& function : module)
    if ((isKernel(function) && function.hasLocalLinkage()) ||
        any_of(function, [](const BasicBlock& block) { return block.hasAddressTaken(); }))
      return false;
  return module.getModuleInlineAsm().empty() && !anyAssembly(module, hasDirective);
}

// Such as __cxa_pure_virtual, which HIP's headers put into every module. It stays in the image, and
// has nothing to do with any other function.
inline bool isLoneExport(GlobalValue& symbol) {
  const auto isIntrinsic = [](GlobalValue* named) { return named->getName().starts_with("llvm."); };
  if (!isa<Function>(symbol) || !symbol.use_empty() || symbol.hasHiddenVisibility() ||
      symbol.isDiscardableIfUnused())
    return false;
  const References references = referencesOf(symbol);
  return references.indirectCalls.empty() && all_of(references.symbols, isIntrinsic);
}

// A self-contained module's pieces must have the code that the compiler makes of the whole. That
// takes kernels which call only by name, and no other function that the image keeps. The compiler
// would lay out LDS and count registers for all that a pointer can reach at once.
inline bool hasOnlyClosedKernels(Module& module) {
  const FunctionSet kernels = kernelsNotIn({}, module);
  for (Function* function : reachOf(kernels.getArrayRef())) {
    const References references = referencesOf(*function);
    if (function->isDeclaration() || !references.indirectCalls.empty()) return false;
  }
  SymbolSet kept = usedList(module, false);
  kept.set_union(usedList(module, true));
  return none_of(module.global_values(), [&](GlobalValue& symbol) {
    const Function* function = functionBehind(&symbol);
    if (symbol.hasAppendingLinkage() && !isUsedList(symbol)) return true;
    if (function == nullptr || function->isDeclaration() || isKernel(*function) ||
        isLoneExport(symbol))
      return false;
    return isAddressTaken(symbol) || kept.contains(&symbol) ||
           !(symbol.hasLocalLinkage() || symbol.hasHiddenVisibility() ||
             symbol.hasLinkOnceLinkage());
  });
}

// Clang makes a constructor an alias of another that does the same.
inline void bypassAliases(Module& module) {
  for (GlobalAlias& alias : module.aliases())
    if (!alias.isInterposable() && !alias.getAliaseeObject()->isInterposable())
      alias.replaceUsesWithIf(alias.getAliasee(), [](Use& use) {
        return !isa<Constant>(use.getUser()) || reachesProgram(*cast<Constant>(use.getUser()));
      });
}

class Cutter {
 public:
  // No other file's code can refer to a self-contained module's.
  Cutter(Module& module, bool selfContained) : module_(module), selfContained_(selfContained) {
    bypassAliases(module);
    for (GlobalValue& symbol : module.global_values()) {
      if (symbol.isDeclaration() || isUsedList(symbol)) continue;
      references_[&symbol] = referencesOf(symbol);
      positions_.try_emplace(&symbol, positions_.size());
    }
    if (selfContained) symbolRanks_ = ranksOfSymbolUses(module);
    findRoots();
    SymbolSet live = roots_;
    for (size_t i = 0; i < live.size(); ++i) {
      if (live[i]->isDeclaration()) continue;
      const References& references = referencesIn(live[i]);
      instructions_ += references.instructions;
      for (GlobalValue* named : references.symbols) ++users_[named];
      live.set_union(references.symbols);
    }
  }

  // None if cutting would not pay. All roots that reach one of `joining` share a piece.
  std::vector<Piece> cut(const SymbolSet& joining = {}) {
    SymbolSet variables;
    std::vector<Piece> singles;
    uint64_t total = 0;
    for (GlobalValue* root : roots_) {
      if (isa<GlobalVariable>(root)) {
        variables.insert(root);
        continue;
      }
      singles.push_back(pieceOwning(root));
      total += singles.back().instructions;
      if (total > kMostCopies * instructions_) return {};
    }
    singles.push_back(pieceOwning(variables.getArrayRef()));

    IntEqClasses groups(singles.size());
    joinUsersOfStatics(singles, groups);
    joinUsersOfLargeCallees(singles, groups);
    joinTinyPieces(singles, groups);
    joinHoldersOf(joining, singles, groups);
    groups.compress();
    if (groups.getNumClasses() <= 2) return {};
    std::vector<SmallVector<GlobalValue*>> members(groups.getNumClasses());
    for (size_t i = 0; i < singles.size(); ++i) append_range(members[groups[i]], singles[i].roots);
    std::vector<Piece> pieces;
    for (SmallVector<GlobalValue*>& roots : members) {
      sort(roots, [](auto* left, auto* right) { return left->getName() < right->getName(); });
      if (!roots.empty()) pieces.push_back(pieceOwning(roots));
    }
    return pieces;
  }

  // The optimiser can turn a call through a pointer into a call by name, so a piece that has one
  // also copies the functions whose addresses it holds.
  Piece pieceOwning(ArrayRef<GlobalValue*> roots) const {
    Piece piece{{roots.begin(), roots.end()}, {roots.begin(), roots.end()}};
    SmallVector<GlobalValue*> possibleCallees;
    bool callsPointers = false;
    for (size_t i = 0; i < piece.definitions.size(); ++i) {
      const References& references = referencesIn(piece.definitions[i]);
      piece.instructions += references.instructions;
      callsPointers |= !references.indirectCalls.empty();
      for (GlobalValue* symbol : references.symbols) {
        if (!canBeCopied(symbol)) continue;
        if (isa<Function>(symbol) && !references.callees.contains(symbol))
          possibleCallees.push_back(symbol);
        else
          piece.definitions.insert(symbol);
      }
      if (!callsPointers) continue;
      piece.definitions.insert(possibleCallees.begin(), possibleCallees.end());
      possibleCallees.clear();
    }
    return piece;
  }

  // The copies that something outside the piece refers to as well.
  SymbolSet sharedCopiesIn(const Piece& piece) const {
    DenseMap<GlobalValue*, unsigned> users;
    for (GlobalValue* definition : piece.definitions)
      for (GlobalValue* symbol : referencesIn(definition).symbols) ++users[symbol];
    SymbolSet shared;
    for (GlobalValue* copy : drop_begin(piece.definitions, piece.roots.size()))
      if (users.lookup(copy) < users_.lookup(copy)) shared.insert(copy);
    return shared;
  }

  const References& referencesIn(GlobalValue* definition) const {
    return references_.find(definition)->second;
  }
  unsigned positionOf(GlobalValue* definition) const { return positions_.lookup(definition); }
  bool isSelfContained() const { return selfContained_; }
  const UseRanks& symbolRanks() const { return symbolRanks_; }
  bool isRoot(GlobalValue* symbol) const { return roots_.contains(symbol); }
  bool isRetained(GlobalValue* symbol) const { return retained_.contains(symbol); }
  // Whether the code of two pieces can use this LDS variable in one launch.
  bool isSharedLds(GlobalValue* variable) const { return sharedLds_.contains(variable); }

 private:
  // Above this many times the module's instructions, the copies cost more than cutting can save.
  static constexpr uint64_t kMostCopies = 64;
  // LLVM inlines no function of this size into several callers: AMDGPU's threshold at -O3 is 2750,
  // and an instruction costs 5. Unoptimised code has about twice the instructions.
  static constexpr uint64_t kNeverInlined = 1100;
  // Buckets are as many as keep the copies of their callee under a quarter of their own code.
  static constexpr uint64_t kOwnCodePerCopy = 4;

  // Setting up LLVM's passes for a piece takes about as long as generating this many instructions.
  static constexpr uint64_t kTinyPiece = 100;
  static constexpr uint64_t kTinyBuckets = 128;

  static bool isStaticVariable(GlobalValue* symbol) {
    return isa<GlobalVariable>(symbol) && symbol->hasLocalLinkage() && !isLds(*symbol) &&
           !isKnownConstant(*symbol);
  }

  bool canBeCopied(GlobalValue* symbol) const {
    if (symbol->isDeclaration() || isa<GlobalAlias>(symbol)) return false;
    if (auto* function = dyn_cast<Function>(symbol))
      return !isKernel(*function) && (selfContained_ || !function->isInterposable());
    return isLds(*symbol) || isKnownConstant(*symbol) || !isRoot(symbol);
  }

  bool mustBeDefined(GlobalValue& symbol) const {
    Function* function = functionBehind(&symbol);
    if (function != nullptr && isKernel(*function)) return true;
    if (isa<GlobalAlias>(symbol) && !symbol.use_empty()) return true;
    if (symbol.isDiscardableIfUnused()) return false;
    // As LLVM's -amdgpu-internalize-symbols decides.
    return !selfContained_ || symbol.hasAppendingLinkage() || isLoneExport(symbol) ||
           (function == nullptr && !symbol.use_empty());
  }

  void findRoots() {
    retained_ = usedList(module_, false);
    const SymbolSet used = usedList(module_, true);
    SymbolSet reachedByPointer;
    for (GlobalValue& symbol : module_.global_values()) {
      if (symbol.isDeclarationForLinker() || isUsedList(symbol)) continue;
      if (isRetained(&symbol) || used.contains(&symbol) || mustBeDefined(symbol)) {
        roots_.insert(&symbol);
        roots_.insert(symbol.getAliaseeObject());
      }
      if (isa<Function>(symbol) && !isKernel(cast<Function>(symbol)) && isAddressTaken(symbol))
        reachedByPointer.insert(&symbol);
    }
    // The piece of such a function is cut too late to be joined with any other.
    for (size_t i = 0; i < reachedByPointer.size(); ++i) {
      GlobalValue* symbol = reachedByPointer[i];
      if (isStaticVariable(symbol)) roots_.insert(symbol);
      if (isLds(*symbol)) sharedLds_.insert(symbol);
      if (!symbol->isDeclaration()) reachedByPointer.set_union(referencesIn(symbol).symbols);
    }
  }

  // The last piece holds the variables.
  void joinUsersOfStatics(ArrayRef<Piece> singles, IntEqClasses& groups) {
    DenseMap<GlobalValue*, unsigned> firstUser;
    const auto isLaunched = [&](unsigned index) {
      return index + 1 < singles.size() && isKernel(*functionBehind(singles[index].roots.front()));
    };
    for (unsigned index = 0; index < singles.size(); ++index) {
      for (GlobalValue* symbol : singles[index].definitions) {
        if (singles[index].roots.contains(symbol))
          symbol = symbol->getAliaseeObject();
        else if (isa<Function>(symbol))
          continue;
        const unsigned first = firstUser.try_emplace(symbol, index).first->second;
        if (isStaticVariable(symbol) || isa<Function>(symbol)) groups.join(first, index);
        if (isLds(*symbol) && first != index && !(isLaunched(first) && isLaunched(index)))
          sharedLds_.insert(symbol);
      }
    }
  }

  void joinUsersOfLargeCallees(ArrayRef<Piece> singles, IntEqClasses& groups) const {
    struct Users {
      SmallVector<unsigned> pieces;
      uint64_t own = 0;
      uint64_t copied = 0;
    };
    std::map<StringRef, Users> byCallee;
    for (unsigned index = 0; index + 1 < singles.size(); ++index) {
      SmallVector<GlobalValue*> kept;
      for (GlobalValue* copy : sharedCopiesIn(singles[index]))
        if (auto* function = dyn_cast<Function>(copy))
          if (!function->hasFnAttribute(Attribute::AlwaysInline) &&
              (function->hasFnAttribute(Attribute::NoInline) ||
               referencesIn(copy).instructions > kNeverInlined))
            kept.push_back(copy);
      if (kept.empty()) continue;
      const uint64_t copied = pieceOwning(kept).instructions;
      const uint64_t own = singles[index].instructions - copied;
      if (own >= kOwnCodePerCopy * copied) continue;
      Users& users = byCallee[kept.front()->getName()];
      users.pieces.push_back(index);
      users.own += own;
      users.copied = std::max(users.copied, copied);
    }
    for (const auto& [callee, users] : byCallee) {
      const uint64_t buckets =
          bit_floor(std::max<uint64_t>(1, users.own / (kOwnCodePerCopy * users.copied)));
      joinInBuckets(singles, users.pieces, buckets, groups);
    }
  }

  static void joinHoldersOf(const SymbolSet& functions, ArrayRef<Piece> singles,
                            IntEqClasses& groups) {
    DenseMap<GlobalValue*, unsigned> firstHolder;
    for (unsigned index = 0; index < singles.size(); ++index)
      for (GlobalValue* function : functions)
        if (singles[index].definitions.contains(function))
          groups.join(firstHolder.try_emplace(function, index).first->second, index);
  }

  static void joinTinyPieces(ArrayRef<Piece> singles, IntEqClasses& groups) {
    SmallVector<unsigned> tiny;
    for (unsigned index = 0; index + 1 < singles.size(); ++index)
      if (singles[index].instructions < kTinyPiece) tiny.push_back(index);
    if (tiny.size() > 2 * kTinyBuckets) joinInBuckets(singles, tiny, kTinyBuckets, groups);
  }

  // A bucket depends on its roots' names, so that an edit of one leaves the others in theirs.
  static void joinInBuckets(ArrayRef<Piece> singles, ArrayRef<unsigned> indices, uint64_t buckets,
                            IntEqClasses& groups) {
    DenseMap<uint64_t, unsigned> firstIn;
    for (const unsigned index : indices) {
      const uint64_t bucket = xxh3_64bits(singles[index].roots.front()->getName()) % buckets;
      groups.join(firstIn.try_emplace(bucket, index).first->second, index);
    }
  }

  Module& module_;
  bool selfContained_;
  DenseMap<GlobalValue*, References> references_;
  DenseMap<GlobalValue*, unsigned> positions_;
  DenseMap<GlobalValue*, unsigned> users_;  // How many live definitions refer to each symbol.
  uint64_t instructions_ = 0;
  SymbolSet roots_;
  SymbolSet retained_;
  SymbolSet sharedLds_;
  UseRanks symbolRanks_;
};

}  // namespace fatlink::plugin
