#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "nvidia/archs.h"
#include "nvidia/elf.h"
#include "nvidia/fat_binary.h"
#include "nvidia/inspection.h"
#include "nvidia/plan.h"
#include "nvidia/steps.h"
#include "nvidia/words.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

bool isArchGroup(std::string_view name) { return name == "all" || name == "all-major"; }

// As in CMake: machine code for every processor of the group, and PTX for the newest major one.
Strings archsOfGroup(const std::string& group) {
  Strings archs;
  const Plan plan = planFor({}, {}, {"-fatbin", "-arch=" + group}, "", "list the architectures");
  for (const std::string& image : valuesAfter(plan.step("fatbinary").words, "--image3=kind=")) {
    const std::string processor = valuesAfter(split(image, ","), "sm=").at(0);
    archs.push_back((image.starts_with("ptx") ? "compute_" : "sm_") + processor);
  }
  return archs;
}

Strings includeFolders(const Command& preprocess) {
  Strings folders = valuesAfter(preprocess.words, "-I");
  for (size_t i = 0; i + 1 < preprocess.words.size(); ++i)
    if (preprocess.words[i] == "-isystem") folders.push_back(preprocess.words[i + 1]);
  std::ranges::transform(folders, folders.begin(), realPath);
  return folders;
}

class Nvidia : public Vendor {
 public:
  std::string_view name() const override { return "NVIDIA"; }
  std::string_view language() const override { return "CUDA"; }
  std::string_view runtimeHeader() const override { return "cuda_runtime.h"; }
  unsigned batchSize() const override { return 8; }

  std::optional<std::string> canonicalArch(std::string_view typed) const override {
    if (isArchGroup(typed)) return std::string(typed);
    const std::optional<Arch> arch = parseArch(typed);
    return arch ? std::optional(arch->name()) : std::nullopt;
  }

  Strings combineArchs(const Strings& archs) const override {
    Strings all;
    for (const std::string& arch : archs)
      append(all, isArchGroup(arch) ? archsOfGroup(arch) : Strings{arch});
    return mergeArchs(all);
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

  ToolchainInfo prepare(const Session& session, const Strings& archs,
                        const Strings& words) const override {
    const Flags flags = sortFlags(words);
    for (const std::string& arch : archs)
      planFor(session, flags, {"-cubin", "-arch=sm_" + archNamed(arch).processor}, "",
              "build for " + arch);
    const Plan plan = toolkitPlan(session, flags);
    const std::string runtime = flags.sharedRuntime ? "libcudart.so" : "libcudart_static.a";
    return {.compiler = plan.nvcc,
            .runtimeLibraries = {findLibrary(plan.step("nvlink"), runtime), "dl", "rt", "pthread"},
            .editorFlags = {"-x", "cuda"},
            .unitFlags = {format("{}{}", kArchListFlag, archListMacro(archs))},
            .includeDirectories = includeFolders(plan.step("-E")),
            .variables = {"CUDAHOSTCXX", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"},
            .irExtension = ".ptx",
            .assemblyExtension = ".sass"};
  }

  Strings compile(const Session& session, const CompileJob& job) const override {
    return nvidia::compile(session, job);
  }
  Strings host(const Session& session, const HostJob& job) const override {
    return nvidia::host(session, job);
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

  std::string hostLinker(const Session&) const override {
    if (std::optional<std::string> path = findProgram("ld")) return *path;
    fail("cannot find ld, which joins host objects");
  }
};

}  // namespace

const Vendor& vendor() {
  static const Nvidia instance;
  return instance;
}

}  // namespace fatlink::nvidia
