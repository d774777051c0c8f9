// Ways into the compiler's pipeline at places that have no extension point.
#pragma once

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include <functional>
#include <memory>

namespace fatlink::plugin {

using namespace llvm;

// The first pass of the inliner's phase. What precedes it works on the module as a whole: it
// propagates constants between functions, and folds variables that are never written.
constexpr StringRef kFirstInliningPass = "AlwaysInlinerPass";

// A required pass that hands the module to a function.
struct Step : PassInfoMixin<Step> {
  explicit Step(void (*change)(Module&)) : change(change) {}

  static bool isRequired() { return true; }
  PreservedAnalyses run(Module& module, ModuleAnalysisManager& manager) const {
    current = &module;
    analyses = &manager;
    change(module);
    return PreservedAnalyses::none();
  }

  void (*change)(Module&);

  // Those of the last step that ran.
  static inline Module* current;
  static inline ModuleAnalysisManager* analyses;
};

// Call it before a change to the module from outside a pass.
inline void forgetAnalyses(Module& module) {
  Step::analyses->invalidate(module, PreservedAnalyses::none());
}

// Calls `visit` once, before the first of these passes that runs after a Step.
inline void beforeFirstOf(PassBuilder& builder, SmallVector<StringRef> passes,
                          std::function<void(Module&)> visit) {
  builder.getPassInstrumentationCallbacks()->registerBeforeNonSkippedPassCallback(
      [passes = std::move(passes), visit = std::move(visit), isDone = false](StringRef pass,
                                                                             const auto&) mutable {
        if (!isDone && is_contained(passes, pass)) {
          isDone = true;
          visit(*Step::current);
        }
      });
}

// For a piece that was cut after those passes have run on its module.
inline void skipPassesBeforeInlining(PassBuilder& builder) {
  const auto isOver = std::make_shared<bool>(false);
  beforeFirstOf(builder, {kFirstInliningPass}, [isOver](Module&) { *isOver = true; });
  builder.getPassInstrumentationCallbacks()->registerShouldRunOptionalPassCallback(
      [isOver](StringRef, const auto&) { return *isOver; });
}

// PassBuilder has no accessor for its machine, but an explicit instantiation may name any member.
TargetMachine* machineOf(PassBuilder& builder);

template <TargetMachine* PassBuilder::* kMachine>
struct MachineAccess {
  friend TargetMachine* machineOf(PassBuilder& builder) { return builder.*kMachine; }
};
template struct MachineAccess<&PassBuilder::TM>;

// For IR, clang does not tell the code generator of -ffp-contract=fast, under which it fuses any
// multiplication and addition. An LLVM without this option goes by the instructions' own flags.
template <class Options, class Fusion = decltype(Options::AllowFPOpFusion)>
void fuseAlways(Options* options) {
  options->AllowFPOpFusion = Fusion::Fast;
}
inline void fuseAlways(const void*) {}

}  // namespace fatlink::plugin
