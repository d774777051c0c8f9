// Making clang write objects that fatlink can link.
#pragma once

#include <cstdint>
#include <optional>

#include "amdgpu/toolchain.h"

namespace fatlink::amdgpu {

// The plugin is built from LLVM's headers, which not every installation has.
bool canBuildPlugin(const Toolchain& toolchain);

// False if LLVM's headers are missing and the compiler can write a summary of its own instead.
bool usesPlugin(const Session& session);

// The plugin for this compiler, built on first use. Empty unless it uses one.
std::string pluginFor(const Session& session);

// Of its sources. Its own bytes differ with the libraries of the machine that built it.
std::string pluginDigest();

// Throws a refusal if the plugin would be built for nothing, because it or the results are not
// kept.
void expectAffordablePlugin(const Session& session);

// What the plugin makes of a module. plugin/plugin.cpp describes each.
enum class PluginMode : uint8_t { Object, Bitcode, Stock, SelfContained, Piece, Rename };

struct Plugin {
  std::string path;  // Empty to do without.
  PluginMode mode = PluginMode::Object;
  std::optional<unsigned> maxThreads;
  Strings options;

  // What this command of clang's driver or of clang -cc1 needs in order to load it.
  Strings flagsFor(const Strings& command) const;
  // Of those of clang -cc1, the ones that say where it is, and the ones that decide what it makes.
  Strings pathFlags() const;
  Strings modeFlags() const;
};

}  // namespace fatlink::amdgpu
