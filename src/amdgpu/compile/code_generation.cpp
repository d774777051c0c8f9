#include "amdgpu/compile/code_generation.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/store.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink::amdgpu {
namespace {

// The plugin is named by its sources' contents and not their path. So all installs of one fatlink
// share it, and a compiler cache sees the same command from each.
std::string hashOfPluginSources(const std::string& directory) {
  Strings files;
  for (const auto& entry : std::filesystem::directory_iterator(directory))
    files.push_back(entry.path());
  std::ranges::sort(files);
  std::ranges::transform(files, files.begin(), readFile);
  return hashOf(files);
}

std::string llvmHeadersOf(const Toolchain& toolchain) {
  return directoryOf(toolchain.toolDirectory) + "/include";
}

bool writesOwnSummary(const Toolchain& toolchain) {
  const Command probe{{toolchain.compiler, "--target=amdgcn-amd-amdhsa", "-nogpulib", "-mllvm",
                       "-amdgpu-enable-object-linking", "-fsyntax-only", "-x", "c", "/dev/null"}};
  return toolchain.ask(probe).status == 0;
}

}  // namespace

bool canBuildPlugin(const Toolchain& toolchain) {
  return isFile(llvmHeadersOf(toolchain) + "/llvm/Passes/PassBuilder.h");
}

bool usesPlugin(const Toolchain& toolchain) {
  if (canBuildPlugin(toolchain)) return true;
  if (writesOwnSummary(toolchain)) return false;
  fail(
      "cannot build fatlink's plugin for {}: LLVM's headers are not in {}\n"
      "  install rocm-llvm-dev, or llvm-{}-dev",
      toolchain.compiler, llvmHeadersOf(toolchain), llvmMajorVersion(toolchain));
}

std::string pluginFor(const Session& session) {
  const Toolchain& toolchain = session.toolchain();
  if (!usesPlugin(toolchain)) {
    warn(
        "going without fatlink's plugin, since LLVM's headers are not in {}\n"
        "  kernels may need more registers, LDS and hidden arguments, --max-threads has no "
        "effect,\n"
        "  objects have no checksum, and nothing is reused; install rocm-llvm-dev, or llvm-{}-dev",
        llvmHeadersOf(toolchain), llvmMajorVersion(toolchain));
    return "";
  }
  if (session.dryRun) return "fatlink-plugin.so";
  const std::string sources = sharedData("plugin");
  const auto build = [&](const std::string& output) {
    const Command command{{toolchain.compiler, "-x", "c++", "-std=c++17", "-O1", "-DNDEBUG",
                           "-fno-rtti", "-fno-exceptions", "-fPIC", "-shared",
                           "-fvisibility-inlines-hidden", "-isystem", llvmHeadersOf(toolchain),
                           sources + "/plugin.cpp", "-o", output}};
    Session::expectSuccess(command, session.attempt(command, Output::Capture),
                           "build fatlink's plugin for " + toolchain.compiler);
  };
  const ActionKey key =
      ActionKey(toolchain.buildOnly(), "plugin").add(hashOfPluginSources(sources));
  return store().tool(key, build);
}

Strings Plugin::modeFlags() const {
  constexpr std::array kModes{"object", "bitcode", "stock", "self-contained", "piece", "rename"};
  const bool isForLink = mode == PluginMode::Object || mode == PluginMode::Piece;
  // The link drops what nothing reaches, and the merge of pieces what they repeat.
  Strings flags = isForLink ? Strings{"-ffunction-sections", "-fdata-sections"} : Strings();
  Strings all = options;
  all.push_back(format("-fatlink-mode={}", kModes.at(static_cast<size_t>(mode))));
  if (maxThreads) all.push_back(format("-fatlink-max-threads={}", *maxThreads));
  if (path.empty()) all = isForLink ? Strings{"-amdgpu-enable-object-linking"} : Strings();
  for (const std::string& option : all) append(flags, {"-mllvm", option});
  return flags;
}

// -fplugin loads it before -mllvm options are parsed; -fpass-plugin alone would be too late.
Strings Plugin::driverFlags() const {
  Strings flags = modeFlags();
  if (!path.empty()) append(flags, {"-fplugin=" + path, "-fpass-plugin=" + path});
  return flags;
}

Strings Plugin::cc1Flags() const {
  Strings flags = modeFlags();
  append(flags, {"-load", path, "-fpass-plugin=" + path});
  return flags;
}

}  // namespace fatlink::amdgpu
