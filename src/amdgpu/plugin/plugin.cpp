// The compiler plugin that prepares a module for fatlink's link. The driver builds it for each
// compiler that it meets, from LLVM's headers alone.
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include "digest.h"
#include "lds.h"
#include "linkage.h"
#include "machine_code.h"
#include "stack_allocation.h"

namespace fatlink::plugin {
namespace {

cl::opt<unsigned> maxThreads("fatlink-max-threads", cl::desc("launch bounds of device functions"));
cl::opt<std::string> wrapperKernels("fatlink-wrapper-kernels", cl::desc("kernels to drop"));
cl::opt<bool> isLibrary("fatlink-library", cl::desc("keep every definition"));
cl::opt<std::string> digestFile("fatlink-digest-file", cl::desc("where to write the IR's digest"));
cl::opt<std::string> knownDigest("fatlink-known-digest", cl::desc("compile nothing if it is this"));

void cutOffIfKnown(Module& module) {
  const std::string digest = digestOf(module);
  if (Error error = writeToOutput(digestFile, [&](raw_ostream& out) {
        out << digest;
        return Error::success();
      }))
    module.getContext().emitError(toString(std::move(error)));
  if (digest == knownDigest) emptyModule(module);
}

void fixLinkage(Module& module) {
  if (isLibrary) keepLibraryDefinitions(module);
  makeRuntimeStubsDiscardable(module);
  markKernelsWithoutBounds(module);
  if (wrapperKernels.empty()) return;
  dropWrapperKernels(module, cantFail(GlobPattern::create(wrapperKernels)));
  letLdsDefinitionsRepeat(module);
}

void beforeOptimisation(Module& module) {
  orderVariablesByName(module);
  if (!digestFile.empty()) cutOffIfKnown(module);
  isolateClosedKernels(module);
}

void afterInlining(Module& module) { applyMaxThreads(module, maxThreads); }

void afterOptimisation(Module& module) {
  giveFunctionsSymbols(module);
  protectStackAllocations(module);
  const FunctionSet closed = closedFunctions(module);
  for (Function* function : closed) function->addFnAttr(kClosedAttribute);
  splitBudgetsAlike(module, closed);
  std::string lines =
      lineOf(json::Object{{"checksum", kBlankChecksum}, {"format", kSummaryFormat}});
  lines += relocateLds(module, closed);
  lines += addressTakenLines(module);
  appendToCompilerUsed(module, addToSummary(module, lines));
  module.getContext().setDiagnosticHandler(std::make_unique<MachineCodeRecorder>(module));
}

struct Step : PassInfoMixin<Step> {
  explicit Step(void (*change)(Module&)) : change(change) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module& module, ModuleAnalysisManager&) const {
    change(module);
    return PreservedAnalyses::none();
  }

  void (*change)(Module&);
};

void addSteps(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback([](ModulePassManager& passes, auto...) {
    passes.addPass(Step(fixLinkage));
    passes.addPass(GlobalDCEPass());
    passes.addPass(Step(beforeOptimisation));
  });
  builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Step(afterInlining)); });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Step(afterOptimisation)); });
}

}  // namespace
}  // namespace fatlink::plugin

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "fatlink", "1", fatlink::plugin::addSteps};
}
