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

#include "cut_mark.h"
#include "lds.h"
#include "machine_code.h"
#include "repairs.h"
#include "server.h"

namespace fatlink::plugin {
namespace {

enum class Mode : uint8_t { Object, Bitcode, Stock, SelfContained, Piece, Rename };
// A self-contained module is cut where the inliner starts, and its pieces go on from there. Under
// the new offload driver they do so in two rounds, as by clang and then as by lld.
enum class Round : uint8_t { None, Only, First, Second };

cl::opt<Mode> mode(
    "fatlink-mode",
    cl::values(clEnumValN(Mode::Object, "object", "make an object for fatlink's link"),
               clEnumValN(Mode::Bitcode, "bitcode", "make bitcode for fatlink's link"),
               clEnumValN(Mode::Stock, "stock", "make what the compiler makes by itself"),
               clEnumValN(Mode::SelfContained, "self-contained", "as stock, or else cut pieces"),
               clEnumValN(Mode::Piece, "piece", "make an object of a piece"),
               clEnumValN(Mode::Rename, "rename", "change nothing but the names of symbols")));
cl::opt<Round> round("fatlink-round",
                     cl::values(clEnumValN(Round::Only, "only", "make an object"),
                                clEnumValN(Round::First, "first", "make bitcode"),
                                clEnumValN(Round::Second, "second", "take it on")));
cl::opt<std::string> renaming("fatlink-rename", cl::desc("FROM,TO in the names of symbols"));
cl::opt<bool> linkTime("fatlink-link-time", cl::desc("optimise as a link of bitcode does"));
cl::opt<bool> contract("fatlink-contract", cl::desc("act on -ffp-contract=fast"));
cl::opt<bool> stopIfCut("fatlink-stop-if-cut", cl::desc("leave a mark in the place of pieces"));
cl::opt<std::string> directory("fatlink-directory", cl::desc("where the driver's requests are"));
cl::opt<unsigned> maxThreads("fatlink-max-threads", cl::desc("launch bounds of device functions"));
cl::opt<std::string> wrapperKernels("fatlink-wrapper-kernels", cl::desc("kernels to drop"));

std::optional<Server> server;

bool makesObject() { return mode == Mode::Object || mode == Mode::Piece; }

void dropUnused(Module& module) {
  ModuleAnalysisManager none;
  GlobalDCEPass().run(module, none);
}

void fixLinkage(Module& module) {
  repairFrontEndOutput(module);
  nameStaticVariables(module);
  makeRuntimeStubsDiscardable(module);
  markKernelsWithoutBounds(module);
  if (!wrapperKernels.empty()) {
    dropWrapperKernels(module, cantFail(GlobPattern::create(wrapperKernels)));
    letLdsDefinitionsRepeat(module);
  }
  if (mode == Mode::Bitcode && maxThreads != 0 && module.getModuleFlag(kLentBoundsFlag) == nullptr)
    module.addModuleFlag(Module::Max, kLentBoundsFlag, maxThreads);
  dropUnused(module);
  if (mode == Mode::Bitcode) dropChecksumsOfLineTables(module);
}

// As lld does with all that an image does not export. A variable that two pieces may write stays.
void internalise(Module& module) {
  for (GlobalObject& symbol : module.global_objects()) {
    auto* function = dyn_cast<Function>(&symbol);
    const bool isOwn =
        function != nullptr
            ? !isKernel(*function) && !isLoneExport(symbol)
            : symbol.hasHiddenVisibility() &&
                  (isLds(symbol) || (symbol.hasLinkOnceLinkage() && isKnownConstant(symbol) &&
                                     !showsAddress(symbol)));
    if (!isOwn || symbol.isDeclaration()) continue;
    symbol.setComdat(nullptr);
    symbol.setLinkage(GlobalValue::InternalLinkage);
  }
}

void beforeOptimisation(Module& module) {
  if (const auto [from, to] = StringRef(renaming).split(','); !from.empty())
    renameSymbols(module, from, to);
  if (mode == Mode::Rename) return;
  // For IR, clang ignores -discard-value-names, and the optimiser would spend time on naming
  // values.
  if (mode == Mode::Piece || linkTime) module.getContext().setDiscardValueNames(true);
  if (mode == Mode::Object || mode == Mode::Bitcode) fixLinkage(module);
  if (mode == Mode::Piece) {
    recordDiagnostics(module, module.getModuleIdentifier() + ".log", /*quiet=*/true,
                      /*canRepeat=*/round != Round::Second);
  } else {
    orderVariablesByName(module);
    orderUsedExternalsByName(module);
  }
  if (stopIfCut && canBeCut(module) && !Cutter(module, false).cut().empty()) {
    emptyModule(module);
    Constant* zero = ConstantInt::get(Type::getInt8Ty(module.getContext()), 0);
    new GlobalVariable(module, zero->getType(), true, GlobalValue::ExternalLinkage, zero, kCutMark);
  }
  if (!directory.empty()) server.emplace(module, directory, mode == Mode::SelfContained).serve();
  if (!makesObject()) return;
  if (round != Round::None) {
    restoreUseOrder(module);
    if (round == Round::Second) internalise(module);
    return addOtherCallers(module, /*withUnknownArguments=*/true);
  }
  privatiseInlineFunctions(module);
  isolateClosedKernels(module);
  if (linkTime) privatiseLdsIfClosed(module);
  addOtherCallers(module, /*withUnknownArguments=*/false);
}

void afterInlining(Module& module) {
  removeOtherCallers(module);
  dropUnused(module);
  applyMaxThreads(module, maxThreads);
}

void afterOptimisation(Module& module) {
  yieldAddresses(module, /*define=*/mode == Mode::Object && !linkTime);
  dropUnused(module);
  if (linkTime) passOnMinimumWaves(module);
  giveFunctionsSymbols(module);
  protectStackAllocations(module);
  FunctionSet closed = closedFunctions(module);
  // No link adds to a self-contained module, so the compiler knows all that a pointer can reach.
  for (Function& function : module)
    if (round != Round::None && !function.isDeclaration()) closed.insert(&function);
  for (Function* function : closed) {
    function->addFnAttr(kClosedAttribute);
    if (round != Round::None) function->addFnAttr(kKeepHiddenAttribute);
  }
  splitBudgetsAlike(module, closed, linkTime);
  std::string lines =
      lineOf(json::Object{{"checksum", kBlankChecksum}, {"format", kSummaryFormat}});
  lines += relocateLds(module, closed);
  lines += addressTakenLines(module);
  appendToCompilerUsed(module, addToSummary(module, lines));
  module.getContext().setDiagnosticHandler(std::make_unique<MachineCodeRecorder>(module));
}

// Clang has no option for the pipeline that lld runs on bitcode. So that one goes in front of
// clang's own, whose passes are then skipped. It leaves out the passes that must wait for
// afterInlining() and afterOptimisation(): the code generator lays out LDS anyway, and clang's
// pipeline has the attributor, which lld runs from LLVM 20 on. A self-contained module's piece is
// all closed, and gets lld's pipeline whole.
void useLinkTimePipeline(PassBuilder& builder) {
  static bool isOver;
  isOver = false;
  builder.registerPipelineStartEPCallback([&](ModulePassManager& passes, OptimizationLevel level) {
    passes.addPass(builder.buildLTODefaultPipeline(level, nullptr));
    passes.addPass(Step([](Module&) { isOver = true; }));
  });
  builder.getPassInstrumentationCallbacks()->registerShouldRunOptionalPassCallback(
      [](StringRef pass, const auto&) {
        if (round == Round::Second) return !isOver;
        if (pass == "AMDGPUAttributorPass") return isOver && LLVM_VERSION_MAJOR > 19;
        return !isOver && pass != "AMDGPULowerModuleLDSPass" && pass != "AMDGPULowerExecSyncPass";
      });
}

void addSteps(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Step(beforeOptimisation)); });
  if (mode == Mode::Rename)
    builder.getPassInstrumentationCallbacks()->registerShouldRunOptionalPassCallback(
        [](StringRef, const auto&) { return false; });
  if (mode == Mode::SelfContained)
    beforeFirstOf(builder, {kFirstInliningPass}, [](Module&) {
      if (server) server->resume();
    });
  if (!makesObject()) return;
  if (contract) fuseAlways(&machineOf(builder)->Options);
  if (round == Round::Only || round == Round::First) skipPassesBeforeInlining(builder);
  if (round == Round::Second)
    beforeFirstOf(builder,
                  {"AMDGPULowerExecSyncPass", "AMDGPUSwLowerLDSPass", "AMDGPULowerModuleLDSPass",
                   "AMDGPUAttributorPass"},
                  [](Module& module) {
                    forgetAnalyses(module);
                    afterInlining(module);
                  });
  if (linkTime || round == Round::Second) useLinkTimePipeline(builder);
  builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Step(afterInlining)); });
  if (round == Round::First) return;
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, auto...) { passes.addPass(Step(afterOptimisation)); });
}

}  // namespace
}  // namespace fatlink::plugin

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "fatlink", "1", fatlink::plugin::addSteps};
}
