// The order of a value's uses decides ties in many passes, and so reaches the machine code. A copy
// of optimised IR loses it, so a piece carries it along as metadata.
//
// LLVM can keep that order in bitcode itself, but walks every use of every constant in the context
// for it, and a piece shares its context with the whole module.
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>

#include "references.h"

namespace fatlink::plugin {

constexpr StringRef kUseOrderList = "fatlink.use.order";

// The place of each use in its value's list.
using UseRanks = DenseMap<const Use*, unsigned>;

inline bool hasUseOrder(const Value* value) {
  // Uses by constants come and go with the bitcode, so a symbol's are not counted.
  return isa<GlobalValue>(value) ||
         (isa<Instruction, Argument, BasicBlock>(value) && !value->hasOneUse());
}

inline UseRanks ranksOfSymbolUses(Module& module) {
  UseRanks ranks;
  for (GlobalValue& symbol : module.global_values())
    for (const auto& [rank, use] : enumerate(symbol.uses())) ranks[&use] = rank;
  return ranks;
}

// `originalOf` gives the function of the whole module that one of the piece's was copied from.
inline void recordUseOrder(Module& piece, function_ref<Function*(Function&)> originalOf,
                           const UseRanks& symbolRanks) {
  UseRanks localRanks;
  SmallVector<std::pair<const Value*, unsigned>> uses;
  for (Function& copy : piece) {
    if (copy.isDeclaration()) continue;
    for (const auto& [made, original] : zip(instructions(copy), instructions(*originalOf(copy)))) {
      for (const auto& [own, use] : zip(made.operands(), original.operands())) {
        if (!hasUseOrder(own.get())) continue;
        const bool isSymbol = isa<GlobalValue>(own.get());
        if (!isSymbol && !localRanks.contains(&use))
          for (const auto& [rank, each] : enumerate(use->uses())) localRanks[&each] = rank;
        uses.emplace_back(own.get(), (isSymbol ? symbolRanks : localRanks).lookup(&use));
      }
    }
  }
  // A symbol's other uses are no part of the piece, and so may not count.
  DenseMap<const Value*, SmallVector<unsigned>> ranksInPiece;
  for (const auto& [value, rank] : uses)
    if (isa<GlobalValue>(value)) ranksInPiece[value].push_back(rank);
  for (auto& [value, ranks] : ranksInPiece) sort(ranks);
  std::string text;
  for (auto [value, rank] : uses) {
    if (const auto ranks = ranksInPiece.find(value); ranks != ranksInPiece.end())
      rank = lower_bound(ranks->second, rank) - ranks->second.begin();
    text += utostr(rank) + ' ';
  }
  piece.getOrInsertNamedMetadata(kUseOrderList)
      ->addOperand(MDNode::get(piece.getContext(), MDString::get(piece.getContext(), text)));
}

inline void restoreUseOrder(Module& piece) {
  NamedMDNode* list = piece.getNamedMetadata(kUseOrderList);
  if (list == nullptr) return;
  StringRef text = cast<MDString>(list->getOperand(0)->getOperand(0))->getString();
  list->eraseFromParent();
  UseRanks ranks;
  SetVector<Value*> values;
  for (Function& function : piece) {
    for (Instruction& instruction : instructions(function)) {
      for (const Use& use : instruction.operands()) {
        if (!hasUseOrder(use.get())) continue;
        text.consumeInteger(10, ranks[&use]);
        text = text.drop_front();
        values.insert(use.get());
      }
    }
  }
  for (Value* value : values)
    value->sortUseList([&](const Use& left, const Use& right) {
      return ranks.lookup(&left) < ranks.lookup(&right);
    });
}

}  // namespace fatlink::plugin
