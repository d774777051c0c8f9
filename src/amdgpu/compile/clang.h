// The clang commands that compile HIP, and what clang makes of them.
#pragma once

#include <functional>

#include "amdgpu/toolchain.h"

namespace fatlink::amdgpu {

// The language, the architectures and the user's flags.
Strings targetArguments(const Strings& archs, const Flags& flags);

// The compiler with the user's flags, set to compile one architecture's half of a HIP source.
// It still needs an action, an input and an output.
Strings deviceCommand(const Toolchain& toolchain, const std::string& arch, const Flags& flags);

// The same for the host half.
Strings hostCommand(const Toolchain& toolchain, const Strings& archs, const Flags& flags);

// The compiler, set to generate an architecture's code from bitcode with a link's flags.
Strings bitcodeCommand(const Toolchain& toolchain, const std::string& arch, const Flags& flags);

// Each half's command ignores the flags of the other half. This returns, or throws, what clang says
// of the flags and architectures in a compile of both.
std::string checkFlags(const Session& session, const Strings& archs, const Flags& flags);

// The command by which clang would run its front end for `argv`. `task` completes "cannot".
Strings frontEndCommand(Strings argv, const std::string& task);

// The same if the driver has no other job and nothing to say, and else nothing.
Strings soleFrontEndOf(const Session& session, Strings argv);

// The front end for an empty source, which the store remembers. `half` is deviceCommand() or
// hostCommand() of these flags.
Strings probeFrontEnd(const Session& session, const std::function<Strings(const Flags&)>& half,
                      const Flags& flags);

// What clang finds by itself when it compiles for an architecture.
struct Installation {
  Strings deviceLibraries;
  Strings includeDirectories;
  bool writesDeviceDepfile = false;  // Newer drivers ignore -MD in a device-only compile.
};

// Throws if the compiler refuses the architecture.
Installation installationFor(const Session& session, const std::string& arch, const Flags& flags);

}  // namespace fatlink::amdgpu
