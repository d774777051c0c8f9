// Which objects take part in a link, and whether they can.
#pragma once

#include "amdgpu/link/inputs.h"
#include "amdgpu/target.h"

namespace fatlink::amdgpu {

// The inputs that are not optional, and the first optional one that defines each symbol or LDS
// variable that is still missing, wherever it stands. They keep their order.
//
// If the program's own link may take a member, that member also replaces a weak definition, as it
// does in clang's link of -fgpu-rdc objects.
std::vector<Object> selectMembers(std::vector<Input> inputs);

// Throws unless all run on the target, with one wave size and one known code object version.
void checkCompatible(const std::vector<Object>& objects, const Target& target);

}  // namespace fatlink::amdgpu
