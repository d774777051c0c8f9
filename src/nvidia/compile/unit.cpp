// Compiles a half of a library's source.
//
// A device half is preprocessed, and goes through cicc, ptxas and fatbinary. For a host half, nvcc
// writes launch stubs only in a device pass. So one runs, for the newest architecture as in nvcc
// itself, but stops after the front end.
//
// The halves must agree on the module id, which nvcc puts in the names of static kernels and
// variables. Its front ends make the id from the source's path, its file name and the first
// external symbol that it defines, or the time if it defines none. The path depends on the build
// directory, and the first symbol can differ between the passes. So every pass is told the same
// path, a file name that holds the unit's id, and is given one definition ahead of the source.
// That definition gets the unit's id only in the host's code, so the device passes never read it.
#include <llvm/ADT/StringExtras.h>

#include <filesystem>

#include "nvidia/archs.h"
#include "nvidia/compile/host_compiler.h"
#include "nvidia/compile/lost_speed.h"
#include "nvidia/compile/pipeline.h"
#include "nvidia/container/device_file.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/elf.h"
#include "nvidia/flags.h"
#include "nvidia/known_flags.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/argv.h"
#include "support/depfile.h"

namespace fatlink::nvidia {
namespace {

using Part = CompileRequest::Part;

// The path that the front ends are told.
constexpr std::string_view kModulePath = "fatlink";

constexpr std::string_view kFirstSymbol = "__fatlink_unit_0";

// Stands where nvcc includes the source's own fat binary. The stubs take only its address.
constexpr std::string_view kNoFatBinary = "static const char __FATIDNAME(__NV_MODULE_ID) = 0;\n";

// What nvcc is to make. A device half gets machine code even where only PTX is wanted: linking it
// finds the mistakes that the driver would otherwise find in front of the library's user. ccache
// takes -gencode for a debug option, and would then tell build directories apart.
Strings argumentsFor(const CompileRequest& request) {
  const Arch arch = archNamed(std::ranges::max(request.archs, {}, [](const std::string& name) {
    return std::pair(archNamed(name).number(), archNamed(name).processor);
  }));
  if (request.part == Part::Host)
    return {"-dc", format("-gencode=arch=compute_{0},code=compute_{0}", arch.processor)};
  Strings codes{(request.lto && request.emit == Emit::Object ? "lto_" : "sm_") + arch.processor};
  if (arch.ptx) codes.push_back("compute_" + arch.processor);
  return {"-dc", "-fatbin", "-no-compress",
          format("--generate-code=arch=compute_{},code=[{}]", arch.processor, join(codes, ","))};
}

class UnitHalf {
 public:
  UnitHalf(const Session& session, const CompileRequest& request, bool hidesId)
      : session_(session),
        request_(request),
        flags_(sortFlags(request.flags, request.maxThreads)),
        scratch_(session.keepTemps),
        workspace_{session, request.source, scratch_.path(), Session::refusal(), request.unitId},
        stages_(pipelineFor(session, flags_.nvcc + argumentsFor(request), scratch_.path(),
                            request.task(), &remarks_)
                    .steps) {
    stages_.hidesModuleId = hidesId;
    stages_.skips = request.skips;
    stages_.mayBeWholeProgram = request.part == Part::Device;
    const Toolchain& toolchain = session.toolchain();
    if (!workspace_.refusal)
      workspace_.refusal =
          refusalOfFlags(toolchain, withFlagsOfEnvironment(toolchain, request.flags));
    if (flags_.archList.empty() && request.part == Part::Host)
      flags_.archList = archListMacro(request.archs);
    for (Command& step : stages_.preprocess) takeRealSource(step);
    for (std::vector<Command>* stage : {&stages_.cudafe, &stages_.cicc})
      for (Command& step : *stage) {
        setValue(step.argv, "--orig_src_file_name", moduleFileName());
        setValue(step.argv, "--orig_src_path_name", std::string(kModulePath));
      }
    stages_.afterPreprocessing = [this] {
      std::ranges::for_each(stages_.preprocess, defineFirstSymbol);
    };
  }

  Compiled compile() {
    Compiled compiled = request_.part == Part::Host ? compileHostHalf() : compileDeviceHalf();
    if (compiled.isSkipped) return compiled;
    compiled.output =
        remarks_ + replaceAll(replaceAll(compiled.output, "whole.unit.ptx", "unit.ptx"), "unit.ptx",
                              "the PTX of " + request_.source);
    if (compiled.status != 0 || session_.dryRun) return compiled;
    for (const Command& step : stages_.preprocess)
      append(compiled.dependencies, parseDepfile(readFile(valuesOf(step.argv, "-MF").back())));
    compiled.provenance = std::move(*workspace_.provenance);
    return compiled;
  }

 private:
  static std::string outputOf(const Command& step) { return valuesOf(step.argv, "-o").at(0); }

  std::string moduleFileName() const {
    std::string stem = fileName(request_.source);
    stem.resize(std::min<size_t>(stem.size() - extensionOf(stem).size(), 64));
    std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
    return format("{}_{}.cu", stem, request_.unitId);
  }

  // The flags follow nvcc's own, so that -std=gnu++17 or -Os has the last word.
  void addHostFlags(Command& step, const Strings& early) const {
    replaceArgument(step.argv, kPipelineHostFlags, early);
    append(step.argv, flags_.host.without({Role::SideFile}).argv());
  }

  // With debug information on, the output would name the working directory.
  void takeRealSource(Command& step) const {
    for (std::string& argument : step.argv)
      if (argument.starts_with("-D__CUDA_ARCH_LIST__=") && !flags_.archList.empty())
        argument = "-D__CUDA_ARCH_LIST__=" + flags_.archList;
    const std::string& source = request_.source;
    replaceArgument(step.argv, kPipelineSource,
                    {(startsWithAny(source, {"-", "@"}) ? "./" : "") + source});
    const Strings last{"-g0", "-MD", "-MF", outputOf(step) + ".d", "-MT", "unit"};
    addHostFlags(step, flags_.preprocessor);
    append(step.argv, flags_.includes + last);
  }

  static void defineFirstSymbol(const Command& preprocess) {
    const std::string text = readFile(outputOf(preprocess));
    const std::string definition = format(
        "# 1 \"<built-in>\"\n"
        "__attribute__((visibility(\"hidden\"))) char {} = 0;\n",
        kFirstSymbol);
    // The first line marker names the source.
    writePieces(outputOf(preprocess), {text.substr(0, text.find('\n') + 1), definition, text});
  }

  // CUDA 12.0 to 12.2 cannot stop after the front end, but can stop at the IR for LTO.
  Compiled compileHostHalf() {
    stages_.cicc.at(0).argv.emplace_back(
        nvccHasFlag(session_, "--fdevice-syntax-only") ? "--device-syntax-only" : "-lto");
    stages_.ptxas.clear();
    stages_.fatbinary.clear();
    writeFile(scratch_.file("unit.fatbin.c"), kNoFatBinary);
    addHostFlags(stages_.host.at(0), {});
    stages_.compileHost = std::bind_front(&UnitHalf::compileHostCode, this);
    return runStages(workspace_, stages_);
  }

  // Goes by way of one file that does not name the scratch directory, for the sake of compiler
  // caches and of debug information.
  Outcome compileHostCode(Command step) const {
    const std::string preprocessed = scratch_.file("unit.ii");
    Command preprocess = step;
    replaceArgument(preprocess.argv, "-c", {"-E"});
    setValue(preprocess.argv, "-o", preprocessed);
    const auto runPreprocessor = [&] {
      Outcome outcome =
          runOnHost(workspace_, {preprocess.argv + Strings{"-w", "-g0"}, preprocess.environment});
      if (outcome.status != 0) return outcome;
      noteReading(workspace_, preprocess);
      writeFile(preprocessed, replaceAll(workspace_.withoutScratch(readFile(preprocessed)),
                                         kFirstSymbol, "__fatlink_unit_" + request_.unitId));
      return outcome;
    };
    writeFile(preprocessed, "");

    replaceArgument(step.argv, scratch_.file("unit.cudafe1.cpp"), {preprocessed});
    setValue(step.argv, "-x", "c++-cpp-output");
    setValue(step.argv, "-o", scratch_.file("unit.o"));
    step.argv.emplace_back("-frandom-seed=" + moduleFileName());
    std::optional<HostJobs> jobs;
    if (const Flags sideFiles = hostFlagsIn(request_.flags).only({Role::SideFile});
        !sideFiles.empty()) {
      // GCC names side files after -dumpbase, or else after the temporary output.
      session_.tally().note(
          Refusal(Reason::SideFile, "{} writes a further file", sideFiles.front().argv.front()));
      append(step.argv,
             sideFiles.argv() + Strings{"-dumpbase", request_.destination, "-dumpbase-ext",
                                        extensionOf(request_.destination)});
    } else {
      jobs = askHostCompiler(workspace_, step);
    }
    if (!jobs) workspace_.expandHostCode();
    Outcome outcome = jobs ? runHostCompiler(workspace_, step, *jobs, preprocessed, runPreprocessor)
                           : runPreprocessor();
    if (!jobs && outcome.status == 0)
      outcome.append(runOnHost(workspace_, step, !hostFlagsIn(request_.flags).has(Role::SideFile)));
    if (outcome.status == 0) copyFile(scratch_.file("unit.o"), request_.output);
    return outcome;
  }

  Compiled compileDeviceHalf() {
    const Emit emit = request_.emit;
    Command pack = stages_.fatbinary.at(0);
    for (std::string& argument : pack.argv)
      if (argument.starts_with("--create=")) argument = "--create=" + fatBinary();
    const std::optional<Refusal> whole = session_.refusalToSplit();
    const bool isWhole = emit == Emit::Object && whole && whole->reason == Reason::OtherLauncher;
    stages_.fatbinary.assign(emit == Emit::Object && !isWhole ? 1 : 0, pack);
    if (isWhole || (emit != Emit::Assembly && (emit != Emit::Object || request_.lto)))
      stages_.ptxas.clear();
    if (isWhole || emit == Emit::Preprocessed) stages_.cicc.clear();
    if (isWhole) workspace_.refusal = whole;
    if (emit == Emit::Preprocessed) workspace_.refusal.reset();

    Compiled outcome = runStages(workspace_, stages_);
    if (outcome.isSkipped) return outcome;
    if (outcome.status == 0 && isWhole) outcome.append(launchNvcc());
    if (outcome.status != 0 || session_.dryRun) return outcome;
    const std::string ptx = scratch_.file("unit.ptx");
    if (session_.warnsOfCode && !outcome.output.empty())
      outcome.output +=
          warningOfLostSpeed(request_.source, outcome.output, isFile(ptx) ? readFile(ptx) : "");
    if (emit == Emit::Object) writeObject(pack);
    if (emit == Emit::Preprocessed) copyFile(outputOf(stages_.preprocess.at(0)), request_.output);
    if (emit == Emit::Ir) copyFile(ptx, request_.output);
    if (emit == Emit::Assembly) disassemble(session_, outputOf(stages_.ptxas.at(0)), request_);
    return outcome;
  }

  std::string fatBinary() const { return scratch_.file("unit.fatbin"); }

  // A compiler cache knows nvcc, and not its parts. The input needs no other file. Its text must
  // have the id too, because such a cache may not count its name.
  Outcome launchNvcc() const {
    const std::string source = scratch_.file(moduleFileName());
    if (!session_.dryRun)
      writePieces(source, {readFile(outputOf(stages_.preprocess.at(0))),
                           format("\nstruct __fatlink_unit_{};\n", request_.unitId)});
    return runOnHost(
        workspace_,
        {nvccCommand(session_.toolchain().compiler, flags_.nvcc) + argumentsFor(request_) +
         Strings{"-Xcompiler=-fpreprocessed", "-Xcompiler=-fno-working-directory",
                 format("-Xcicc=--orig_src_path_name,{}", kModulePath), source, "-o", fatBinary()}},
        /*isHeavy=*/true);
  }

  std::string_view payloadOf(EntryKind kind, std::string_view whole) const {
    for (const Container& container : readContainers(whole, fatBinary()))
      if (const Entry* entry = container.find(kind)) return entry->payload;
    fail("cannot {}: nvcc made no code", request_.task());
  }

  // A container with the PTX alone, compressed, and the options that the driver is to use.
  std::string packPtx(std::string_view ptx, Command pack) const {
    writeFile(scratch_.file("unit.ptx"), ptx.substr(0, ptx.find('\0')));
    std::filesystem::remove(fatBinary());
    std::erase_if(pack.argv, [](const std::string& argument) {
      return argument == "-compress=false" ||
             (argument.starts_with("--image") && !argument.ends_with("unit.ptx"));
    });
    expectSuccess(runAsItIs(workspace_, pack), request_.task());
    std::string container = readFile(fatBinary());
    expectWholeFatBinary(container);
    return container;
  }

  void writeObject(const Command& pack) const {
    const std::string whole = readFile(fatBinary());
    expectWholeFatBinary(whole);
    const std::string_view code =
        request_.lto ? std::string_view(whole) : payloadOf(EntryKind::Cubin, whole);
    if (!request_.lto) expectBareCubin(code, "what ptxas wrote");
    const std::string& arch = request_.archs.front();
    writeDeviceFile(
        request_.output,
        {code, arch, archNamed(arch).ptx ? packPtx(payloadOf(EntryKind::Ptx, whole), pack) : ""});
  }

  const Session& session_;
  const CompileRequest& request_;
  ToolFlags flags_;
  TempDir scratch_;
  Workspace workspace_;
  std::string remarks_;
  Stages stages_;
};

}  // namespace

Compiled splitCompile(const Session& session, const CompileRequest& request) {
  if (request.part == Part::Command) return compileCommand(session, request);
  if (request.part == Part::Object) return compileObject(session, request);
  if (request.part == Part::Device && !request.wrapperKernels.empty())
    fail("--wrapper-kernels is for AMD architectures");
  try {
    return UnitHalf(session, request, request.part == Part::Device && request.emit == Emit::Object)
        .compile();
  } catch (const Refusal& refusal) {
    if (refusal.reason != Reason::IdInCode) throw;
    return UnitHalf(session, request, /*hidesId=*/false).compile();
  }
}

}  // namespace fatlink::nvidia
