// The facts of a bitcode module. The user's clang prints it, because fatlink's own LLVM cannot read
// a newer one's bitcode.
#pragma once

#include "vendor/facts.h"

namespace fatlink::amdgpu {

// `arch` is empty if no container names one.
void addBitcodeFacts(std::string_view bytes, const std::string& name, const std::string& arch,
                     Facts& facts);

}  // namespace fatlink::amdgpu
