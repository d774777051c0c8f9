// From clang 23 on, even a self-contained source's front end writes bitcode. lld then optimises
// that a second time, and generates its code.
#pragma once

#include "amdgpu/compile/module.h"
#include "amdgpu/lld_command.h"

namespace fatlink::amdgpu {

// The clang -cc1 command that does to a piece what this job of lld does to the whole module.
Strings linkTimeCommand(const Session& session, const LldCommand& lld);

// Replaces the bitcode of a module without pieces by the object that `lld` makes of it, now or from
// the store. Returns lld's messages.
std::string generateWithLld(const Session& session, Strings lld, const Generated& module,
                            const std::string& path);

}  // namespace fatlink::amdgpu
