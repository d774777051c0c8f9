// `fatlink COMPILER ARGS...`: the compiler's command, with the same meaning and less work.
#pragma once

#include "support/text.h"

namespace fatlink {

// Set for every process that fatlink starts. A launcher that sees it only runs the compiler, so a
// wrapper or a compiler cache that leads back to fatlink cannot start the work again.
constexpr const char* kInsideFatlink = "FATLINK_INSIDE";

// `argv` starts with the compiler. Returns its exit status, unless the process becomes the
// compiler.
int launch(Strings argv);

// `argv` starts with ccache or sccache, which gets whatever has no GPU code.
int launchBeside(const Strings& argv);

}  // namespace fatlink
