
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
Strings archsOfGroup(const Session& session, const std::string& group) {
  Strings archs;
  const Pipeline pipeline =
      pipelineFor(session, {"-fatbin", "-arch=" + group}, "", "list the architectures");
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

bool isNvcc(const std::string& compiler) {
  return compiler == "nvcc" || compiler.starts_with("nvcc-");
}

// nvcc's -x holds for every file, wherever it stands.
bool isGpuSource(const std::string&, const Flags& flags, size_t input) {
  return flags.has(Role::Language) ? flags.value(Role::Language) == "cu"
                                   : extensionOf(flags[input].value) == ".cu";
}

Strings flagsFor(const ProjectSettings& settings) {
  Strings flags;
  if (!settings.hostCompiler.empty()) append(flags, {"-ccbin", settings.hostCompiler});
  if (settings.sharedRuntime) flags.emplace_back("-cudart=shared");
  if (settings.warningsAsErrors) flags.emplace_back("-Werror=all-warnings");
  return flags;
}

std::optional<std::string> canonicalArch(std::string_view typed) {
  if (isArchGroup(typed)) return std::string(typed);
  const std::optional<Arch> arch = parseArch(typed);
  return arch ? std::optional(arch->name()) : std::nullopt;
}

Strings combineArchs(const Session& session, const Strings& archs) {
  Strings all;
  for (const std::string& arch : archs)
    append(all, isArchGroup(arch) ? archsOfGroup(session, arch) : Strings{arch});
  return mergeArchs(all);
}

Strings nativeArchs() {
  const std::optional<std::string> smi = findProgram("nvidia-smi");
  if (!smi) return {};
  const Outcome outcome =
      execute({{*smi, "--query-gpu=compute_cap", "--format=csv,noheader"}}, Output::Capture);
  Strings archs;
  for (const std::string& line : trimmedLines(outcome.output))
    if (const std::optional<Arch> arch = parseArch(line)) archs.push_back(arch->name());
  return archs;
}

bool recognises(std::string_view bytes) {
  return isFatBinary(bytes) || elfKindOf(bytes) == ElfKind::LinkedCubin;
}

ToolchainInfo prepare(const Session& session, const Strings& archs, const Flags& flags) {
  const Toolchain& toolchain = session.toolchain();
  const Strings nvccFlags = sortFlags(flags).nvcc;
  for (const std::string& arch : archs)
    pipelineFor(session, nvccFlags + Strings{"-cubin", "-arch=sm_" + archNamed(arch).processor}, "",
                "build for " + arch);
  const bool shared = flags.value(Role::Runtime) == "shared";
  const std::string runtime = shared ? "libcudart.so" : "libcudart_static.a";
  return {.runtimeLibraries = {toolkitLibrary(toolchain, runtime), "dl", "rt", "pthread"},
          .editorFlags = {"-x", "cuda"},
          .unitFlags = {"--cuda-arch-list=" + archListMacro(archs)},
          .includeDirectories = includeDirectories(toolkitPipeline(session, flags).step("-E")),
          .irExtension = ".ptx",
          .assemblyExtension = ".sass"};
}

// The host compiler may be a cross compiler, which has its own.
std::string hostLinker(const Session& session) {
  const Toolchain& toolchain = session.toolchain();
  const Outcome answer = session.ask({{toolchain.hostCompiler, "-print-prog-name=ld"}});
  for (const std::string& name : split(answer.output, "\n") + Strings{"ld"})
    if (std::optional<std::string> path = findProgram(name)) return *path;
  fail("cannot find ld, which joins host objects");
}

}  // namespace

const Vendor& vendor() {
  static const Vendor nvidia{
      "NVIDIA",
      "CUDA",
      {canonicalArch, combineArchs, matchArch, nativeArchs},
      {"cuda_runtime.h",
       /*batchSize=*/5,
       nvccFlagTable,
       resolveToolchain,
       flagsFor,
       prepare,
       isNvcc,
       isGpuSource,
       {splitCompile, nvccFlagTable, askBehindWrapper, depfileOf, withOwnId}},
      {link, bundle, embed, hostLinker, relocatableCodeIn},
      {recognises, inspectImages, addFacts, withoutIds}};
  return nvidia;
}

}  // namespace fatlink::nvidia
