// Making clang write objects that fatlink can link.
#pragma once

#include <optional>

#include "amdgpu/toolchain.h"

namespace fatlink::amdgpu {

// The plugin for this compiler, built on first use. Empty if the compiler needs none.
std::string pluginFor(const Session& session, const Toolchain& toolchain);

// The flags that go with that plugin, or with doing without one.
Strings codeGenerationFlags(const std::string& plugin, std::optional<unsigned> maxThreads);

}  // namespace fatlink::amdgpu
