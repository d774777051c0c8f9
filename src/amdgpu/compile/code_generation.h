// Making clang write objects that fatlink can link.
#pragma once

#include <optional>

#include "amdgpu/toolchain.h"

namespace fatlink::amdgpu {

// The plugin is built from LLVM's headers, which not every installation has.
bool canBuildPlugin(const Toolchain& toolchain);

// False if LLVM's headers are missing and the compiler can write a summary of its own instead.
bool usesPlugin(const Toolchain& toolchain);

// The plugin for this compiler, built on first use. Empty unless it uses one.
std::string pluginFor(const Session& session);

// What the plugin makes of a module. plugin/plugin.cpp describes each.
enum class PluginMode : uint8_t { Object, Bitcode, Stock, SelfContained, Piece, Rename };

struct Plugin {
  std::string path;  // Empty to do without.
  PluginMode mode = PluginMode::Object;
  std::optional<unsigned> maxThreads;
  Strings options;

  // What clang's driver and clang -cc1 need to load it.
  Strings driverFlags() const;
  Strings cc1Flags() const;
  // Those of them that decide what it makes.
  Strings modeFlags() const;
};

}  // namespace fatlink::amdgpu
