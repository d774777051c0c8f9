// Which bytes of the hidden kernel arguments a function reads.
#pragma once

#include <llvm/ADT/Sequence.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <bitset>
#include <set>

#include "summary.h"

namespace fatlink::plugin {

// A function with this counts as reading them all, so the link drops none that the compiler
// declared.
constexpr StringRef kKeepHiddenAttribute = "fatlink-keep-hidden-arguments";

// Follows the pointer to the hidden arguments through every offset that it can have. Any use that
// is not a load at a known offset counts as reading them all.
class HiddenReads {
 public:
  explicit HiddenReads(Function& function) : layout_(function.getParent()->getDataLayout()) {
    if (function.hasFnAttribute(kKeepHiddenAttribute)) read(0, kHiddenBytes);
    for (Instruction& instruction : instructions(function))
      if (auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction)) start(*intrinsic);
  }

  // Pairs of first byte and byte count.
  json::Array ranges() const {
    json::Array ranges;
    for (unsigned first = 0, end = 0; first < kHiddenBytes; first = end + 1) {
      for (end = first; end < kHiddenBytes && bytes_[end];) ++end;
      if (end > first) ranges.push_back(json::Array{first, end - first});
    }
    return ranges;
  }

 private:
  // The offset of hidden_queue_ptr (QUEUE_PTR_OFFSET in LLVM's SIDefines.h).
  static constexpr int64_t kQueuePointer = 200;

  void start(IntrinsicInst& intrinsic) {
    switch (intrinsic.getIntrinsicID()) {
      case Intrinsic::amdgcn_implicitarg_ptr:
        return follow(intrinsic, 0);
      case Intrinsic::amdgcn_queue_ptr:
        return read(kQueuePointer, 8);
      default:
        return;
    }
  }

  void read(int64_t first, int64_t count) {
    for (int64_t byte = std::max<int64_t>(first, 0); byte < first + count; ++byte)
      if (byte < kHiddenBytes) bytes_.set(byte);
  }

  void follow(Value& pointer, int64_t offset) {
    if (offset < 0 || offset >= kHiddenBytes) return read(0, kHiddenBytes);
    if (!seen_.insert({&pointer, offset}).second) return;
    for (User* user : pointer.users()) {
      if (isa<LoadInst>(user))
        read(offset, layout_.getTypeStoreSize(user->getType()));
      else if (isa<PHINode, SelectInst, AddrSpaceCastInst, ExtractElementInst>(user))
        follow(*user, offset);
      else if (auto* step = dyn_cast<GetElementPtrInst>(user))
        followStep(*step, offset);
      else if (!isa<ICmpInst>(user))
        read(0, kHiddenBytes);
    }
  }

  // The device libraries choose between constant indices by code object version, and the
  // optimiser may pack several such choices into a vector.
  void followStep(GetElementPtrInst& step, int64_t offset) {
    APInt distance(layout_.getIndexTypeSizeInBits(step.getType()->getScalarType()), 0);
    if (!step.getType()->isVectorTy() && step.accumulateConstantOffset(layout_, distance))
      return follow(step, offset + distance.getSExtValue());
    std::set<int64_t> indices;
    if (step.getNumIndices() != 1 || !addChoices(step.getOperand(1), indices))
      return read(0, kHiddenBytes);
    const int64_t stride = layout_.getTypeAllocSize(step.getSourceElementType());
    for (const int64_t index : indices) follow(step, offset + stride * index);
  }

  // Adds each constant that `value`, or a lane of it, can be. False if it can be anything else.
  static bool addChoices(Value* value, std::set<int64_t>& choices, int depth = 6) {
    if (depth == 0) return false;
    const auto add = [&](Value* part) { return addChoices(part, choices, depth - 1); };
    if (auto* constant = dyn_cast<ConstantInt>(value)) {
      choices.insert(constant->getSExtValue());
      return true;
    }
    if (auto* lanes = dyn_cast<ConstantDataVector>(value))
      return all_of(seq(0U, unsigned(lanes->getNumElements())),
                    [&](unsigned lane) { return add(lanes->getElementAsConstant(lane)); });
    if (auto* choice = dyn_cast<SelectInst>(value))
      return add(choice->getTrueValue()) && add(choice->getFalseValue());
    if (auto* join = dyn_cast<PHINode>(value)) return all_of(join->incoming_values(), add);
    auto* lane = dyn_cast<ExtractElementInst>(value);
    return lane != nullptr && add(lane->getVectorOperand());
  }

  const DataLayout& layout_;
  std::set<std::pair<Value*, int64_t>> seen_;
  std::bitset<kHiddenBytes> bytes_;
};

}  // namespace fatlink::plugin
