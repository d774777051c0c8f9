#include "amdgpu/code_generation.h"

#include <algorithm>
#include <filesystem>

#include "support/error.h"
#include "support/files.h"
#include "support/freshness.h"
#include "support/installation.h"

namespace fatlink::amdgpu {
namespace {

// By content, so that every install of one fatlink shares a plugin, and compiler caches their hits.
std::string hashOfPluginSources(const std::string& folder) {
  Strings files;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    files.push_back(entry.path());
  std::ranges::sort(files);
  std::ranges::transform(files, files.begin(), readFile);
  return hashOf(files);
}

std::string llvmHeadersOf(const Toolchain& toolchain) {
  std::string folder = directoryOf(toolchain.binaries) + "/include";
  if (!isFile(folder + "/llvm/Passes/PassBuilder.h"))
    fail(
        "cannot build fatlink's plugin for {}: LLVM's headers are not in {}\n"
        "  install rocm-llvm-dev, or llvm-{}-dev",
        toolchain.compiler, folder, toolchain.llvm);
  return folder;
}

}  // namespace

std::string pluginFor(const Session& session, const Toolchain& toolchain) {
  if (!toolchain.needsPlugin()) return "";
  const std::string sources = sharedData("plugin");
  const std::string key =
      hashOf({toolchain.binaries, toolchain.version, hashOfPluginSources(sources)});
  std::string plugin = format("{}/plugin-{}-{}.so", cacheDirectory(), toolchain.llvm, key);
  if (session.dryRun) return plugin;
  derive(plugin, [&](const std::string& output) {
    const Command command{{toolchain.compiler, "-x", "c++", "-std=c++17", "-O1", "-DNDEBUG",
                           "-fno-rtti", "-fno-exceptions", "-fPIC", "-shared",
                           "-fvisibility-inlines-hidden", "-isystem", llvmHeadersOf(toolchain),
                           sources + "/plugin.cpp", "-o", output}};
    Session::expectSuccess(command, session.attempt(command, Output::Capture),
                           "build fatlink's plugin for " + toolchain.compiler);
    return Strings{toolchain.files().back()};
  });
  return plugin;
}

Strings codeGenerationFlags(const std::string& plugin, std::optional<unsigned> maxThreads) {
  Strings flags{"-ffunction-sections", "-fdata-sections"};
  if (plugin.empty()) {
    append(flags, {"-mllvm", "-amdgpu-enable-object-linking"});
    return flags;
  }
  // Only a plugin that is loaded in the first way can have options.
  append(flags, {"-fplugin=" + plugin, "-fpass-plugin=" + plugin});
  if (maxThreads) append(flags, {"-mllvm", format("-fatlink-max-threads={}", *maxThreads)});
  return flags;
}

}  // namespace fatlink::amdgpu
