// The command by which clang has lld link, optimise and generate a GPU's code.
#pragma once

#include "core/flags.h"

namespace fatlink::amdgpu {

struct LldCommand {
  std::string arch;
  Flags flags;  // Those of clang and of fatlink's link that have the effect of lld's options.
  Strings inputs;
  std::string output;
};

bool isLldForAmd(const Strings& arguments);

// `arguments` follow the program's name. Throws, naming it, on an option that is not known.
LldCommand readLldCommand(const Strings& arguments);

}  // namespace fatlink::amdgpu
