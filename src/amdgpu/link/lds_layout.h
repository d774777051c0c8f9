// Gives each LDS variable one address.
#pragma once

#include <cstdint>

#include "amdgpu/link/graph.h"

namespace fatlink::amdgpu {

struct LdsLayout {
  std::vector<uint64_t> addresses;  // By variable.
  std::vector<uint64_t> sizes;      // By kernel. Its dynamic LDS starts here.
};

// No two variables that one kernel reaches overlap, except that all its dynamic ones are the same.
// `limit` is the most LDS that a kernel may have.
LdsLayout layOutLds(const std::vector<Variable>& variables, const std::vector<Needs>& kernels,
                    uint64_t limit);

}  // namespace fatlink::amdgpu
