#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/FileSystem.h>

#include "amdgpu/compile/clang.h"
#include "amdgpu/compile/code_generation.h"
#include "amdgpu/container/containers.h"
#include "amdgpu/facts.h"
#include "amdgpu/inspection.h"
#include "amdgpu/object.h"
#include "amdgpu/steps.h"
#include "amdgpu/target.h"
#include "amdgpu/toolchain.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

Strings hipIncludeDirectories(const Installation& installation) {
  for (const std::string& directory : installation.includeDirectories)
    if (isFile(directory + "/hip/hip_runtime.h")) return {realPath(directory)};
  return {};
}

// A ROCm install has the runtime library beside its headers. Elsewhere it is left to -l.
std::string hipRuntimeLibrary(const Strings& includeDirectories) {
  for (const std::string& directory : includeDirectories)
    for (const char* name : {"/lib/libamdhip64.so", "/lib64/libamdhip64.so"})
      if (isFile(directoryOf(directory) + name)) return directoryOf(directory) + name;
  return "amdhip64";
}

// A ROCm may be split over several directories, as in Spack and Nix.
Strings flagsFor(const ProjectSettings& settings) {
  Strings flags = settings.cxxFlags;
  std::erase_if(flags, [](const std::string& flag) {
    return !contains(
        {"--rocm-path", "--hip-path", "--hip-device-lib-path", "--rocm-device-lib-path"},
        flag.substr(0, flag.find('=')));
  });
  if (settings.warningsAsErrors) flags.emplace_back("-Werror");
  return flags;
}

std::optional<std::string> canonicalArch(std::string_view typed) {
  const std::optional<Target> target = Target::parse(typed);
  return target ? std::optional(target->id()) : std::nullopt;
}

Strings combineArchs(const Session&, const Strings& archs) {
  for (size_t i = 0; i < archs.size(); ++i)
    for (size_t j = 0; j < i; ++j)
      if (Target::parse(archs[j])->overlaps(*Target::parse(archs[i])))
        fail("the architectures {} and {} overlap\n  name a feature in both, or in neither",
             archs[j], archs[i]);
  return archs;
}

// Of two target ids that fit one GPU, each may name features that the other leaves open.
ArchMatch matchArch(const Strings& typed, const std::string& libraryArch) {
  const Target target = *Target::parse(libraryArch);
  ArchMatch match;
  for (const std::string& name : typed) {
    const Target own = *Target::parse(name);
    if (own.runsOn(target)) return {{libraryArch}, true};
    Target both = target;
    if (both.sramecc == Feature::Any) both.sramecc = own.sramecc;
    if (both.xnack == Feature::Any) both.xnack = own.xnack;
    if (own.runsOn(both)) match.archs.push_back(both.id());
  }
  return match;
}

Strings nativeArchs() {
  if (!llvm::sys::fs::exists("/dev/kfd")) return {};
  const Outcome outcome =
      execute({{llvmTool(resolveToolchain("", {}), "amdgpu-arch")}}, Output::Capture);
  Strings archs = trimmedLines(outcome.output);
  std::erase_if(archs, [](const std::string& line) { return !Target::parse(line); });
  return archs;
}

bool recognises(std::string_view bytes) {
  return isBundle(bytes) || deviceElfType(bytes) == llvm::ELF::ET_DYN;
}

ToolchainInfo prepare(const Session& session, const Strings& archs, const Flags& flags) {
  const Toolchain& toolchain = session.toolchain();
  Strings includes;
  for (const std::string& arch : archs) {
    includes = hipIncludeDirectories(installationFor(session, arch, flags));
    Target::parse(arch)->rules();
  }
  llvmTool(toolchain, "ld.lld");
  llvmTool(toolchain, "clang-offload-bundler");
  pluginFor(session);
  return {.runtimeLibraries = {hipRuntimeLibrary(includes)},
          .editorFlags = {"-x", "hip"},
          .includeDirectories = includes,
          .hostDefinitions = {"__HIP_PLATFORM_AMD__"}};
}

std::string hostLinker(const Session& session) { return llvmTool(session.toolchain(), "ld.lld"); }

bool isHipcc(const std::string& compiler) { return compiler.starts_with("hipcc"); }

}  // namespace

const Vendor& vendor() {
  // --hip-link adds the runtime library. The new offload driver links whatever device code it
  // finds, and the old one none without -fgpu-rdc.
  static const StandIn standIn{{"-Qunused-arguments"},
                               {"-Qunused-arguments", "--hip-link"},
                               {"-Qunused-arguments", "-fno-gpu-rdc", "--no-offload-new-driver"},
                               deviceLinkersOf,
                               readDeviceLink};
  // A precompiled header already saves what a batch would.
  static const Vendor amd{"AMD",
                          "HIP",
                          {canonicalArch, combineArchs, matchArch, nativeArchs},
                          {"hip/hip_runtime.h",
                           /*batchSize=*/1,
                           clangFlagTable,
                           resolveToolchain,
                           flagsFor,
                           prepare,
                           isHipcc,
                           isGpuSource,
                           {splitCompile, clangFlagTable, askBehindWrapper, depfileOf, withOwnId}},
                          {link, bundle, embed, hostLinker, relocatableCodeIn, standIn},
                          {recognises, inspectImages, addFacts, withoutIds}};
  return amd;
}

}  // namespace fatlink::amdgpu
