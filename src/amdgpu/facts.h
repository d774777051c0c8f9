// The facts of AMD images and of clang's bitcode. vendor.h states the contracts.
#pragma once

#include "vendor/facts.h"

namespace fatlink::amdgpu {

void addFacts(std::string_view bytes, const std::string& name, Facts& facts);
std::string withoutIds(std::string_view text);

}  // namespace fatlink::amdgpu
