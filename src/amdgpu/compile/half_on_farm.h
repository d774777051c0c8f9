// Compiles a half of a source with its front end on a farm.
#pragma once

#include "amdgpu/compile/half.h"

namespace fatlink::amdgpu {

// `action` is the compile as it would run here. Nothing if it must.
std::optional<Generated> compileOnFarm(const Session& session, const HalfJob& half, Action action);

}  // namespace fatlink::amdgpu
