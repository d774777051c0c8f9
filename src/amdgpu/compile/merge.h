// Joins the objects of a module's pieces into one, as if the compiler had written it.
#pragma once

#include <set>

#include "amdgpu/object.h"

namespace fatlink::amdgpu {

// Of the definitions of a global symbol, and of equal private copies, one is kept. The `promoted`
// symbols become local again. The result is not sealed.
void mergeObjects(const std::vector<Object>& objects, const std::set<std::string>& promoted,
                  const std::string& output);

}  // namespace fatlink::amdgpu
