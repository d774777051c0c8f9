// The clang commands that compile HIP, and what clang makes of them.
#pragma once

#include "amdgpu/toolchain.h"

namespace fatlink::amdgpu {

// The compiler with the user's flags, set to compile one architecture's half of a HIP source.
// It still needs an action, an input and an output.
Strings deviceCommand(const Toolchain& toolchain, const std::string& arch, const Strings& flags);

// The same for the host half.
Strings hostCommand(const Toolchain& toolchain, const Strings& archs, const Strings& flags);

// The command by which clang would run its front end for these words. `task` completes "cannot".
Strings frontEndCommand(Strings words, const std::string& task);

// What clang finds by itself when it compiles for an architecture.
struct Installation {
  Strings deviceLibraries;
  Strings includeDirectories;
  bool writesDeviceDepfile = false;  // Newer drivers ignore -MD in a device-only compile.
};

// Remembered between runs. Throws if the compiler refuses the architecture.
Installation installationFor(const Toolchain& toolchain, const std::string& arch,
                             const Strings& flags);

// Flags that make the front end write a depfile, whatever its driver thinks of that.
Strings frontEndDepfileFlags(const std::string& depfile);

}  // namespace fatlink::amdgpu
