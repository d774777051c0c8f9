#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/FileSystem.h>

#include "amdgpu/clang.h"
#include "amdgpu/code_generation.h"
#include "amdgpu/containers.h"
#include "amdgpu/inspection.h"
#include "amdgpu/object.h"
#include "amdgpu/steps.h"
#include "amdgpu/target.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

Strings hipIncludeDirectories(const Installation& installation) {
  for (const std::string& folder : installation.includeDirectories)
    if (isFile(folder + "/hip/hip_runtime.h")) return {realPath(folder)};
  return {};
}

// Beside the headers in a ROCm install. Otherwise the program's linker looks for it.
std::string hipRuntimeLibrary(const Strings& includeDirectories) {
  for (const std::string& folder : includeDirectories)
    for (const char* name : {"/lib/libamdhip64.so", "/lib64/libamdhip64.so"})
      if (isFile(directoryOf(folder) + name)) return directoryOf(folder) + name;
  return "amdhip64";
}

class Amd : public Vendor {
 public:
  std::string_view name() const override { return "AMD"; }
  std::string_view language() const override { return "HIP"; }
  std::string_view runtimeHeader() const override { return "hip/hip_runtime.h"; }
  // A precompiled header already saves what a batch would.
  unsigned batchSize() const override { return 1; }

  std::optional<std::string> canonicalArch(std::string_view typed) const override {
    const std::optional<Target> target = Target::parse(typed);
    return target ? std::optional(target->id()) : std::nullopt;
  }

  Strings combineArchs(const Strings& archs) const override {
    for (size_t i = 0; i < archs.size(); ++i)
      for (size_t j = 0; j < i; ++j)
        if (Target::parse(archs[j])->overlaps(*Target::parse(archs[i])))
          fail("the architectures {} and {} overlap\n  name a feature in both, or in neither",
               archs[j], archs[i]);
    return archs;
  }

  Strings nativeArchs() const override {
    if (!llvm::sys::fs::exists("/dev/kfd")) return {};
    const Outcome outcome = execute({{toolchainFor({}).tool("amdgpu-arch")}}, Output::Capture);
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

  ToolchainInfo prepare(const Session& session, const Strings& archs,
                        const Strings& flags) const override {
    const Toolchain toolchain = toolchainFor(session);
    Strings includes;
    for (const std::string& arch : archs) {
      includes = hipIncludeDirectories(installationFor(toolchain, arch, flags));
      Target::parse(arch)->rules();
    }
    toolchain.tool("ld.lld");
    toolchain.tool("clang-offload-bundler");
    pluginFor(session, toolchain);
    return {.compiler = toolchain.compiler,
            .runtimeLibraries = {hipRuntimeLibrary(includes)},
            .editorFlags = {"-x", "hip"},
            .includeDirectories = includes,
            .hostDefinitions = {"__HIP_PLATFORM_AMD__"},
            .variables = {"ROCM_PATH", "HIP_PATH", "HIP_DEVICE_LIB_PATH", "CCC_OVERRIDE_OPTIONS",
                          "COMPRESSED_BUNDLE_FORMAT_VERSION"}};
  }

  Strings compile(const Session& session, const CompileJob& job) const override {
    return amdgpu::compile(session, job);
  }
  Strings host(const Session& session, const HostJob& job) const override {
    return amdgpu::host(session, job);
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
    return toolchainFor(session).tool("ld.lld");
  }
};

}  // namespace

const Vendor& vendor() {
  static const Amd instance;
  return instance;
}

}  // namespace fatlink::amdgpu
