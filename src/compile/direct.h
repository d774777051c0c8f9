// Direct hits: the whole result of a compile whose command and files are those of an earlier one.
#pragma once

#include "compile/compile.h"

namespace fatlink {

// Does what the splitter would, and runs no tool if the cache has the whole result.
Compiled compileOrReuse(const Splitter& splitter, const Session& session,
                        const CompileRequest& request);

}  // namespace fatlink
