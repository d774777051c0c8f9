// Finds the declarations in a project's headers that cannot affect a source's code.
#pragma once

#include <cstdint>

#include "compile/code/declarations.h"

namespace fatlink {

struct Fate {
  bool isDropped = false;
  // Whether a compiler may warn that it is unused, although it is a template.
  bool isUnusedStatic = false;
  // The earlier dropped declarations on which its being well-formed may depend, if it is dropped.
  std::vector<uint32_t> needs;
};

// One for each declaration. Those that `mustStay` are not dropped.
std::vector<Fate> fatesOf(const Tokens& tokens, const std::vector<Declaration>& declarations,
                          const std::vector<bool>& mustStay);

}  // namespace fatlink
