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
// - In a self-contained module, so are the roots that the driver finds to share a real call, unless
//   their copies of the callee came out alike.
// - There all roots that call through a pointer or hold a function's address make one piece, since
//   the compiler lays out LDS and counts registers for all that a pointer can reach at once.
//
// A function that is no root gets a piece of its own only if generated code still has its address.
#pragma once

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/xxhash.h>

#include <map>

#include "cuttable.h"
#include "use_order.h"

namespace fatlink::plugin {

struct Piece {
  SymbolSet roots;
  SymbolSet definitions;  // The roots, then the copies.
  uint64_t instructions = 0;
};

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
      hasPointers_ |= selfContained && usesPointers(references);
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
    if (hasPointers_) joinUsersOfPointers(joining, singles, groups);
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
    bool callsPointers = selfContained_;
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

  // Whether other callers make no difference to what the inliner does with it.
  bool isSurelyInlined(Function& function) const {
    return function.hasFnAttribute(Attribute::AlwaysInline) ||
           (hasUsualThreshold_ && straightSizeOf(function, kSurelyInlined) <= kSurelyInlined);
  }

  bool hasPointers() const { return hasPointers_; }
  bool involvesPointers(const Piece& piece) const {
    return any_of(piece.definitions,
                  [&](GlobalValue* each) { return usesPointers(referencesIn(each)); });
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
  // No instruction costs more than 35, and the threshold is 2475 unless size is asked for.
  static constexpr uint64_t kSurelyInlined = 60;
  // Buckets are as many as keep the copies of their callee under a quarter of their own code.
  static constexpr uint64_t kOwnCodePerCopy = 4;

  // Setting up LLVM's passes for a piece takes about as long as generating this many instructions.
  // A module that is cut before any pass has run has about three times as many.
  static constexpr uint64_t kTinyPiece = 130;
  static constexpr uint64_t kTinyUnoptimisedPiece = 3 * kTinyPiece;
  static constexpr uint64_t kTinyBuckets = 64;

  static bool isStaticVariable(GlobalValue* symbol) {
    return isa<GlobalVariable>(symbol) && symbol->hasLocalLinkage() && !isLds(*symbol) &&
           !isKnownConstant(*symbol);
  }

  // What printf, assert and malloc call. Each is small, but grows large as its callees are inlined.
  static bool isRuntimeService(GlobalValue* symbol) {
    const StringRef name = symbol->getName();
    return name.starts_with("__ockl_printf_") || name.starts_with("__ockl_fprintf_") ||
           name.starts_with("__ockl_dm_");
  }

  static bool usesPointers(const References& references) {
    return !references.indirectCalls.empty() ||
           any_of(references.addresses, [](GlobalValue* symbol) {
             return isa<Function>(symbol) && !isKernel(*cast<Function>(symbol));
           });
  }

  // With all of its callees inlined. Above `most` if it has a branch, or anything that could stay a
  // call.
  static uint64_t straightSizeOf(Function& function, uint64_t most) {
    if (function.size() != 1 || function.isInterposable() || function.isVarArg() ||
        function.hasOptSize() || function.hasFnAttribute(Attribute::NoInline) ||
        function.hasFnAttribute(Attribute::Cold))
      return most + 1;
    uint64_t size = function.front().size();
    for (CallBase* call : callsIn(function)) {
      if (size > most || call->getCalledFunction() == nullptr || call->isNoInline())
        return most + 1;
      size += straightSizeOf(*call->getCalledFunction(), most - size);
    }
    return size;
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
      copy_if(singles[index].definitions, std::back_inserter(kept), isRuntimeService);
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

  void joinUsersOfPointers(const SymbolSet& called, ArrayRef<Piece> singles,
                           IntEqClasses& groups) const {
    std::optional<unsigned> first;
    for (unsigned index = 0; index < singles.size(); ++index) {
      const Piece& piece = singles[index];
      if (!involvesPointers(piece) && none_of(piece.definitions, [&](GlobalValue* each) {
            return called.contains(each) || isLoneExport(*each);
          }))
        continue;
      first = first.value_or(index);
      groups.join(*first, index);
    }
  }

  void joinTinyPieces(ArrayRef<Piece> singles, IntEqClasses& groups) const {
    SmallVector<unsigned> tiny;
    for (unsigned index = 0; index + 1 < singles.size(); ++index)
      if (singles[index].instructions < (selfContained_ ? kTinyPiece : kTinyUnoptimisedPiece))
        tiny.push_back(index);
    if (tiny.size() > 4 * kTinyBuckets) joinInBuckets(singles, tiny, kTinyBuckets, groups);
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
  bool hasPointers_ = false;
  bool hasUsualThreshold_ =
      cl::getRegisteredOptions().lookup("inline-threshold")->getNumOccurrences() == 0;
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
