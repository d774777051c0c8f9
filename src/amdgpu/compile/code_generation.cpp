#include "amdgpu/compile/code_generation.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process_tree.h"

namespace fatlink::amdgpu {
namespace {

// So all installs of one fatlink share the plugin, and a compiler cache sees one command from each.
std::vector<Input> pluginSources() {
  std::vector<Input> sources;
  for (const auto& entry : std::filesystem::directory_iterator(sharedData("plugin")))
    sources.push_back({entry.path().filename(), readFile(entry.path())});
  std::ranges::sort(sources, {}, &Input::name);
  return sources;
}

std::string llvmHeadersOf(const Toolchain& toolchain) {
  return directoryOf(toolchain.toolDirectory) + "/include";
}

// Machines that share a home directory or an image of it build the plugin each for itself.
Action pluginAction(const Toolchain& toolchain) {
  return {
      .command = {{toolchain.compiler, "-x", "c++", "-std=c++17", "-O1", "-DNDEBUG", "-fno-rtti",
                   "-fno-exceptions", "-fPIC", "-shared", "-fvisibility-inlines-hidden", "-isystem",
                   llvmHeadersOf(toolchain), format("{}plugin.cpp", kActionDirectory), "-o",
                   format("{}plugin.so", kActionDirectory)}},
      .tool = hashOf({toolchain.build, readKernelFile("/etc/machine-id")}),
      .inputs = pluginSources(),
      .outputs = {"plugin.so"},
      .label = {"fatlink's plugin"}};
}

bool writesOwnSummary(const Session& session) {
  const Command probe{{session.toolchain().compiler, "--target=amdgcn-amd-amdhsa", "-nogpulib",
                       "-mllvm", "-amdgpu-enable-object-linking", "-fsyntax-only", "-x", "c",
                       "/dev/null"}};
  return session.ask(probe).status == 0;
}

}  // namespace

bool canBuildPlugin(const Toolchain& toolchain) {
  return isFile(llvmHeadersOf(toolchain) + "/llvm/Passes/PassBuilder.h");
}

bool usesPlugin(const Session& session) {
  const Toolchain& toolchain = session.toolchain();
  if (canBuildPlugin(toolchain)) return true;
  if (writesOwnSummary(session)) return false;
  fail(
      "cannot build fatlink's plugin for {}: LLVM's headers are not in {}\n"
      "  install rocm-llvm-dev, or llvm-{}-dev",
      toolchain.compiler, llvmHeadersOf(toolchain), llvmMajorVersion(toolchain));
}

std::string pluginDigest() {
  static const std::string digest = [] {
    Strings parts;
    for (const Input& source : pluginSources()) parts.push_back(hashOfBytes(source.contents));
    return hashOf(parts);
  }();
  return digest;
}

void expectAffordablePlugin(const Session& session) {
  ActionCache& cache = *session.cache;
  if (!cache.canKeepTools() || (!cache.canKeep() && !isSwitchedOn(kReadOnly) &&
                                !cache.hasTool(pluginAction(session.toolchain()))))
    throw Refusal(Reason::CacheUnwritable, "building the plugin would cost more than it can save");
}

std::string pluginFor(const Session& session) {
  const Toolchain& toolchain = session.toolchain();
  if (!usesPlugin(session)) {
    warn(
        "going without fatlink's plugin, since LLVM's headers are not in {}\n"
        "  kernels may need more registers, LDS and hidden arguments, --max-threads has no "
        "effect,\n"
        "  objects have no checksum, and nothing is reused; install rocm-llvm-dev, or llvm-{}-dev",
        llvmHeadersOf(toolchain), llvmMajorVersion(toolchain));
    return "";
  }
  if (session.dryRun) return "fatlink-plugin.so";
  const Action action = pluginAction(toolchain);
  return session.cache->tool(action, [&](const std::string& output) {
    // The compiler may be a script that reads files from the user's directory.
    Action here = action;
    here.command.directory = absolutePath(".");
    const Result result = session.execute(here);
    expectSuccess(result, "build fatlink's plugin for " + toolchain.compiler);
    writeFile(output, result.outputs.front());
    return Strings();
  });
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

Strings Plugin::pathFlags() const {
  return path.empty() ? Strings() : Strings{"-load", path, "-fpass-plugin=" + path};
}

// -fplugin loads it before -mllvm options are parsed; -fpass-plugin alone would be too late.
Strings Plugin::flagsFor(const Strings& command) const {
  if (path.empty() || command.at(1) == "-cc1") return modeFlags() + pathFlags();
  return modeFlags() + Strings{"-fplugin=" + path, "-fpass-plugin=" + path};
}

}  // namespace fatlink::amdgpu
