// Finds, in an image's call graph, the function behind each of a kernel's figures.
#pragma once

#include <cstdint>

#include "core/call_graph.h"

namespace fatlink {

struct Cause {
  const Figure* figure = nullptr;
  uint32_t function = 0;
  uint64_t value = 0;  // That function's own share.
  // A shortest way to the function. For the stack, the deepest chain of frames, of which the
  // function has the largest; or, if there is no deepest, the way to the function that is why.
  Chain chain;
};

struct SharedUse {
  uint32_t variable = 0;
  Chain chain;  // To the nearest function that uses it.
};

struct Causes {
  std::vector<Cause> causes;         // In the order of kFigures. A figure that is zero has none.
  std::vector<SharedUse> sharedMap;  // By address.
  bool recursive = false;            // The stack's cause can call itself.
  std::vector<uint32_t> callees;     // Every function that the kernel can reach.
  uint64_t reachableCodeSize = 0;    // With the kernel.

  const Cause* causeOf(uint64_t Usage::* member) const;
};

// Empty if the image has no call graph.
Causes explain(const Image& image, const Kernel& kernel);

// Raises each kernel's spills to the most of any function that it can reach. Neither vendor's
// tools count a callee's.
void propagateSpills(Image& image);

}  // namespace fatlink
