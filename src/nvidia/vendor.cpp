#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "nvidia/archs.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/elf.h"
#include "nvidia/facts.h"
#include "nvidia/inspection.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

bool isArchGroup(std::string_view name) { return name == "all" || name == "all-major"; }

// As in CMake: machine code for every processor of the group, and PTX for the newest major one.
Strings archsOfGroup(const Toolchain& toolchain, const std::string& group) {
  Strings archs;
  const Pipeline pipeline =
      pipelineFor(toolchain, {"-fatbin", "-arch=" + group}, "", "list the architectures");
  for (const std::string& image : valuesAfter(pipeline.step("fatbinary").argv, "--image3=kind=")) {
    const std::string processor = valuesAfter(split(image, ","), "sm=").at(0);
    archs.push_back((image.starts_with("ptx") ? "compute_" : "sm_") + processor);
  }
  return archs;
}

Strings includeDirectories(const Command& preprocess) {
  Strings directories = valuesAfter(preprocess.argv, "-I") + valuesOf(preprocess.argv, "-isystem");
  std::ranges::transform(directories, directories.begin(), realPath);
  return directories;
}

class Nvidia : public Vendor {
 public:
  std::string_view name() const override { return "NVIDIA"; }
  std::string_view language() const override { return "CUDA"; }
  std::string_view runtimeHeader() const override { return "cuda_runtime.h"; }
  unsigned batchSize() const override { return 8; }

  const FlagTable& flagTable() const override { return nvccFlagTable(); }
  Toolchain resolveToolchain(const std::string& compiler, const Flags& flags) const override {
    return nvidia::resolveToolchain(compiler, flags);
  }

  bool isOwnCompiler(const std::string& compiler) const override {
    return compiler == "nvcc" || compiler.starts_with("nvcc-");
  }
  // nvcc's -x holds for every file, wherever it stands.
  bool isGpuSource(const std::string&, const Flags& flags, size_t input) const override {
    return flags.has(Role::Language) ? flags.value(Role::Language) == "cu"
                                     : extensionOf(flags[input].value) == ".cu";
  }
  RelocatableCode relocatableCodeIn(const HostObject& object) const override {
    return nvidia::relocatableCodeIn(object);
  }

  Strings flagsFor(const ProjectSettings& settings) const override {
    Strings flags;
    if (!settings.hostCompiler.empty()) append(flags, {"-ccbin", settings.hostCompiler});
    if (settings.sharedRuntime) flags.emplace_back("-cudart=shared");
    if (settings.warningsAsErrors) flags.emplace_back("-Werror=all-warnings");
    return flags;
  }

  std::optional<std::string> canonicalArch(std::string_view typed) const override {
    if (isArchGroup(typed)) return std::string(typed);
    const std::optional<Arch> arch = parseArch(typed);
    return arch ? std::optional(arch->name()) : std::nullopt;
  }

  Strings combineArchs(const Session& session, const Strings& archs) const override {
    Strings all;
    for (const std::string& arch : archs)
      append(all, isArchGroup(arch) ? archsOfGroup(session.toolchain(), arch) : Strings{arch});
    return mergeArchs(all);
  }

  ArchMatch matchArch(const Strings& typed, const std::string& libraryArch) const override {
    return nvidia::matchArch(typed, libraryArch);
  }

  Strings nativeArchs() const override {
    const std::optional<std::string> smi = findProgram("nvidia-smi");
    if (!smi) return {};
    const Outcome outcome =
        execute({{*smi, "--query-gpu=compute_cap", "--format=csv,noheader"}}, Output::Capture);
    Strings archs;
    for (const std::string& line : trimmedLines(outcome.output))
      if (const std::optional<Arch> arch = parseArch(line)) archs.push_back(arch->name());
    return archs;
  }

  bool recognises(std::string_view bytes) const override {
    return isFatBinary(bytes) || elfKindOf(bytes) == ElfKind::LinkedCubin;
  }

  std::vector<Image> inspect(std::string_view bytes, const std::string& name,
                             const Launch& launch) const override {
    return inspectImages(bytes, name, launch);
  }

  void addFacts(std::string_view bytes, const std::string& name, Facts& facts) const override {
    nvidia::addFacts(bytes, name, facts);
  }

  std::string withoutIds(std::string_view text) const override { return nvidia::withoutIds(text); }

  ToolchainInfo prepare(const Session& session, const Strings& archs,
                        const Flags& flags) const override {
    const Toolchain& toolchain = session.toolchain();
    const Strings nvccFlags = sortFlags(flags).nvcc;
    for (const std::string& arch : archs)
      pipelineFor(toolchain, nvccFlags + Strings{"-cubin", "-arch=sm_" + archNamed(arch).processor},
                  "", "build for " + arch);
    const bool shared = flags.value(Role::Runtime) == "shared";
    const std::string runtime = shared ? "libcudart.so" : "libcudart_static.a";
    return {.runtimeLibraries = {toolkitLibrary(toolchain, runtime), "dl", "rt", "pthread"},
            .editorFlags = {"-x", "cuda"},
            .unitFlags = {"--cuda-arch-list=" + archListMacro(archs)},
            .includeDirectories = includeDirectories(toolkitPipeline(toolchain, flags).step("-E")),
            .irExtension = ".ptx",
            .assemblyExtension = ".sass"};
  }

  Strings compile(const Session& session, const CompileJob& job) const override {
    return nvidia::compile(session, job);
  }
  Strings host(const Session& session, const HostJob& job) const override {
    return nvidia::host(session, job);
  }
  Outcome stockCompile(const Session& session, const StockJob& job) const override {
    return nvidia::stockCompile(session, job);
  }
  Strings compileObject(const Session& session, const ObjectJob& job) const override {
    return nvidia::compileObject(session, job);
  }
  void link(const Session& session, const LinkJob& job) const override {
    nvidia::link(session, job);
  }
  void bundle(const Session& session, const BundleJob& job) const override {
    nvidia::bundle(session, job);
  }
  Strings embed(const Session& session, const EmbedJob& job) const override {
    return nvidia::embed(session, job);
  }

  // The host compiler may be a cross compiler, which has its own.
  std::string hostLinker(const Session& session) const override {
    const Toolchain& toolchain = session.toolchain();
    const Outcome answer = toolchain.ask({{toolchain.hostCompiler, "-print-prog-name=ld"}});
    for (const std::string& name : split(answer.output, "\n") + Strings{"ld"})
      if (std::optional<std::string> path = findProgram(name)) return *path;
    fail("cannot find ld, which joins host objects");
  }
};

}  // namespace

const Vendor& vendor() {
  static const Nvidia instance;
  return instance;
}

}  // namespace fatlink::nvidia
