// Builds the call graph of a program, outwards from its kernels.
#pragma once

#include <cstdint>

#include "amdgpu/link/graph.h"
#include "amdgpu/link/liveness.h"

namespace fatlink::amdgpu {

struct KernelEntry {
  SymbolId descriptor;
  uint32_t node = 0;
  bool closed = false;
  uint32_t minWaves = 0;
};

// A place in the code that is to hold an LDS variable's address.
struct LdsSite {
  uint32_t object = 0;
  uint32_t section = 0;
  Relocation relocation;
  uint32_t variable = 0;
};

struct Reached {
  LinkGraph graph;
  std::vector<KernelEntry> kernels;
  std::vector<LdsSite> ldsSites;
};

Reached findReached(const Program& program, const LdsSymbols& lds, const LiveSections& live);

}  // namespace fatlink::amdgpu
