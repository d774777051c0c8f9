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

class Amd : public Vendor {
 public:
  std::string_view name() const override { return "AMD"; }
  std::string_view language() const override { return "HIP"; }
  std::string_view runtimeHeader() const override { return "hip/hip_runtime.h"; }
  // A precompiled header already saves what a batch would.
  unsigned batchSize() const override { return 1; }

  const FlagTable& flagTable() const override { return clangFlagTable(); }
  Toolchain resolveToolchain(const std::string& compiler, const Flags& flags) const override {
    return amdgpu::resolveToolchain(compiler, flags);
  }

  bool isOwnCompiler(const std::string& compiler) const override {
    return compiler.starts_with("hipcc");
  }
  bool isGpuSource(const std::string& compiler, const Flags& flags, size_t input) const override {
    return amdgpu::isGpuSource(compiler, flags, input);
  }
  RelocatableCode relocatableCodeIn(const HostObject& object) const override {
    return amdgpu::relocatableCodeIn(object);
  }
  // --hip-link adds the runtime library. The new offload driver links whatever device code it
  // finds, and the old one none without -fgpu-rdc.
  SplitLinkFlags flagsToSplitLink() const override {
    return {{"-Qunused-arguments"},
            {"-Qunused-arguments", "--hip-link"},
            {"-Qunused-arguments", "-fno-gpu-rdc", "--no-offload-new-driver"}};
  }
  Strings deviceLinkersOf(const std::vector<Strings>& jobs) const override {
    return amdgpu::deviceLinkersOf(jobs);
  }

  std::optional<LinkJob> readDeviceLink(const Strings& arguments,
                                        const std::string& scratch) const override {
    return amdgpu::readDeviceLink(arguments, scratch);
  }

  // A ROCm may be split over several directories, as in Spack and Nix.
  Strings flagsFor(const ProjectSettings& settings) const override {
    Strings flags = settings.cxxFlags;
    std::erase_if(flags, [](const std::string& flag) {
      return !contains(
          {"--rocm-path", "--hip-path", "--hip-device-lib-path", "--rocm-device-lib-path"},
          flag.substr(0, flag.find('=')));
    });
    if (settings.warningsAsErrors) flags.emplace_back("-Werror");
    return flags;
  }

  std::optional<std::string> canonicalArch(std::string_view typed) const override {
    const std::optional<Target> target = Target::parse(typed);
    return target ? std::optional(target->id()) : std::nullopt;
  }

  Strings combineArchs(const Session&, const Strings& archs) const override {
    for (size_t i = 0; i < archs.size(); ++i)
      for (size_t j = 0; j < i; ++j)
        if (Target::parse(archs[j])->overlaps(*Target::parse(archs[i])))
          fail("the architectures {} and {} overlap\n  name a feature in both, or in neither",
               archs[j], archs[i]);
    return archs;
  }

  // Of two target ids that fit one GPU, each may name features that the other leaves open.
  ArchMatch matchArch(const Strings& typed, const std::string& libraryArch) const override {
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

  Strings nativeArchs() const override {
    if (!llvm::sys::fs::exists("/dev/kfd")) return {};
    const Outcome outcome =
        execute({{llvmTool(resolveToolchain("", {}), "amdgpu-arch")}}, Output::Capture);
    Strings archs = trimmedLines(outcome.output);
    std::erase_if(archs, [](const std::string& line) { return !Target::parse(line); });
    return archs;
  }

  bool recognises(std::string_view bytes) const override {
    return isBundle(bytes) || deviceElfType(bytes) == llvm::ELF::ET_DYN;
  }

  std::vector<Image> inspect(std::string_view bytes, const std::string& name,
                             const Launch& launch) const override {
    return inspectImages(bytes, name, launch);
  }

  void addFacts(std::string_view bytes, const std::string& name, Facts& facts) const override {
    amdgpu::addFacts(bytes, name, facts);
  }

  std::string withoutIds(std::string_view text) const override { return amdgpu::withoutIds(text); }

  ToolchainInfo prepare(const Session& session, const Strings& archs,
                        const Flags& flags) const override {
    const Toolchain& toolchain = session.toolchain();
    Strings includes;
    for (const std::string& arch : archs) {
      includes = hipIncludeDirectories(installationFor(toolchain, arch, flags));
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

  Strings compile(const Session& session, const CompileJob& job) const override {
    return amdgpu::compile(session, job);
  }
  Strings host(const Session& session, const HostJob& job) const override {
    return amdgpu::host(session, job);
  }
  Outcome stockCompile(const Session& session, const StockJob& job) const override {
    return amdgpu::stockCompile(session, job);
  }
  Strings compileObject(const Session& session, const ObjectJob& job) const override {
    return amdgpu::compileObject(session, job);
  }
  void link(const Session& session, const LinkJob& job) const override {
    amdgpu::link(session, job);
  }
  void bundle(const Session& session, const BundleJob& job) const override {
    amdgpu::bundle(session, job);
  }
  Strings embed(const Session& session, const EmbedJob& job) const override {
    return amdgpu::embed(session, job);
  }

  std::string hostLinker(const Session& session) const override {
    return llvmTool(session.toolchain(), "ld.lld");
  }
};

}  // namespace

const Vendor& vendor() {
  static const Amd instance;
  return instance;
}

}  // namespace fatlink::amdgpu
