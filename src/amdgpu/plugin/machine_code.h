// Records each function's own needs, from its final machine code.
#pragma once

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineOptimizationRemarkEmitter.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DiagnosticHandler.h>

#include "bounds.h"
#include "hidden_arguments.h"

namespace fatlink::plugin {

inline BitVector registersNamedIn(const MachineFunction& code) {
  BitVector named(code.getSubtarget().getRegisterInfo()->getNumRegs());
  for (const MachineBasicBlock& block : code)
    for (const MachineInstr& instruction : block.instrs())
      if (!instruction.isDebugInstr())
        for (const MachineOperand& operand : instruction.operands())
          if (operand.isReg() && operand.getReg().isPhysical()) named.set(operand.getReg().id());
  return named;
}

// One more than the highest number of that kind, in names such as VGPR4_VGPR5 and VGPR7_LO16.
inline unsigned countOf(StringRef kind, const BitVector& named, const TargetRegisterInfo& info) {
  unsigned count = 0;
  for (const unsigned id : named.set_bits()) {
    StringRef last = StringRef(info.getName(id)).rsplit(kind).second;
    if (unsigned number = 0; !last.consumeInteger(10, number)) count = std::max(count, number + 1);
  }
  return count;
}

// A function that realigns the stack may skip up to its largest alignment.
inline uint64_t frameOf(const MachineFunction& code) {
  const MachineFrameInfo& frame = code.getFrameInfo();
  const bool realigns = code.getSubtarget().getRegisterInfo()->shouldRealignStack(code);
  return frame.getStackSize() + (realigns ? frame.getMaxAlign().value() : 0);
}

// Without what the calling convention makes a function save: its callers' registers, and, with all
// lanes switched on, the register that holds its return address.
inline uint64_t spillsOf(const MachineFunction& code) {
  const MachineFrameInfo& frame = code.getFrameInfo();
  DenseSet<int> saved;
  for (const CalleeSavedInfo& info : frame.getCalleeSavedInfo()) saved.insert(info.getFrameIdx());
  bool allLanes = false;
  for (const MachineInstr& instruction : code.front().instrs()) {
    const StringRef name = code.getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
    if (name.contains("OR_SAVEEXEC")) allLanes = true;
    if (allLanes && name.starts_with("S_MOV") && instruction.getOperand(1).isReg()) break;
    for (const MachineMemOperand* access : instruction.memoperands())
      if (const auto* slot =
              dyn_cast_or_null<FixedStackPseudoSourceValue>(access->getPseudoValue()))
        if (allLanes) saved.insert(slot->getFrameIndex());
  }
  uint64_t bytes = 0;
  for (int slot = 0; slot < frame.getObjectIndexEnd(); ++slot)
    if (!frame.isDeadObjectIndex(slot) && frame.isSpillSlotObjectIndex(slot) &&
        frame.getStackID(slot) == 0 && !saved.contains(slot))
      bytes += frame.getObjectSize(slot);
  return bytes;
}

inline void addCalls(json::Object& record, Function& function) {
  std::set<std::string> direct;
  std::set<std::string> indirect;
  for (CallBase* call : callsIn(function)) {
    if (const GlobalValue* callee = calleeOf(*call))
      direct.insert(symbolOf(*callee));
    else if (!function.hasFnAttribute(kClosedAttribute))
      indirect.insert(signatureOf(call->getFunctionType(), *function.getParent()));
  }
  record["calls"] = json::Array(direct);
  record["indirect_calls"] = json::Array(indirect);
}

// The mode is a subtarget feature in some compilers and an attribute in others. Toggling a feature
// that the compiler does not have changes nothing.
inline bool usesTgSplit(const Function& function, const MCSubtargetInfo& target) {
  if (function.hasFnAttribute("amdgpu-tg-split")) return true;
  return target.getFeatureString().contains("+tgsplit") &&
         MCSubtargetInfo(target).ToggleFeature("tgsplit") != target.getFeatureBits() &&
         target.checkFeatures("+tgsplit");
}

inline bool computesWithFloats(const Instruction& instruction) {
  return isa<BinaryOperator, FCmpInst, CastInst, IntrinsicInst>(instruction) &&
         !isa<BitCastInst>(instruction) && any_of(instruction.operands(), [](const Value* operand) {
           return operand->getType()->getScalarType()->isFloatTy();
         });
}

// Only those that its code depends on, so that plain code links into any kernel.
inline json::Array modesAssumedBy(Function& function, const MCSubtargetInfo& target) {
  json::Array modes;
  if (any_of(instructions(function), [](const Instruction& each) { return each.isAtomic(); })) {
    modes.push_back(kModeNames[usesTgSplit(function, target) ? kTgSplit : kNoTgSplit]);
    if (target.checkFeatures("+cumode")) modes.push_back(kModeNames[kCuMode]);
  }
  if (any_of(instructions(function), computesWithFloats)) {
    const DenormalMode mode = function.getDenormalMode(APFloat::IEEEsingle());
    if (mode == DenormalMode::getIEEE()) modes.push_back(kModeNames[kKeepDenormals]);
    if (mode == DenormalMode::getPreserveSign()) modes.push_back(kModeNames[kFlushDenormals]);
  }
  return modes;
}

inline void recordFunction(const MachineFunction& code, Module& module) {
  auto& function = const_cast<Function&>(code.getFunction());
  const TargetSubtargetInfo& target = code.getSubtarget();
  const BitVector named = registersNamedIn(code);
  json::Object record{{"function", symbolOf(function)},
                      {"signature", signatureOf(function.getFunctionType(), module)},
                      {"closed", function.hasFnAttribute(kClosedAttribute)},
                      {"processor", target.getCPU().str()},
                      {"wave", target.checkFeatures("+wavefrontsize64") ? 64 : 32},
                      {"max_threads", maxThreadsOf(function)},
                      {"vgprs", countOf("VGPR", named, *target.getRegisterInfo())},
                      {"agprs", countOf("AGPR", named, *target.getRegisterInfo())},
                      {"sgprs", countOf("SGPR", named, *target.getRegisterInfo())},
                      {"frame", frameOf(code)},
                      {"spills", spillsOf(code)},
                      {"grows_stack", code.getFrameInfo().hasVarSizedObjects()},
                      {"hidden", HiddenReads(function).ranges()}};
  if (isKernel(function))
    record["min_waves"] = wavesOf(function).first;
  else
    record["modes"] = modesAssumedBy(function, target);
  addCalls(record, function);
  addToSummary(module, lineOf(std::move(record)));
}

// A plugin cannot add a pass to the code generator. But the assembly printer reports each function
// that it has printed to the diagnostic handler, asked or not, and prints the variables last.
class MachineCodeRecorder : public DiagnosticHandler {
 public:
  explicit MachineCodeRecorder(Module& module)
      : module_(module), next_(module.getContext().getDiagnosticHandler()) {}

  bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
    if (const auto* remark = dyn_cast<MachineOptimizationRemarkAnalysis>(&diagnostic))
      if (StringRef(remark->getPassName()) == "asm-printer" &&
          remark->getRemarkName() == "InstructionCount")
        recordFunction(*remark->getBlock()->getParent(), module_);
    return next_->handleDiagnostics(diagnostic);
  }

  bool isAnalysisRemarkEnabled(StringRef pass) const override {
    return next_->isAnalysisRemarkEnabled(pass);
  }
  bool isMissedOptRemarkEnabled(StringRef pass) const override {
    return next_->isMissedOptRemarkEnabled(pass);
  }
  bool isPassedOptRemarkEnabled(StringRef pass) const override {
    return next_->isPassedOptRemarkEnabled(pass);
  }
  bool isAnyRemarkEnabled() const override { return next_->isAnyRemarkEnabled(); }

 private:
  Module& module_;
  std::unique_ptr<DiagnosticHandler> next_;
};

}  // namespace fatlink::plugin
