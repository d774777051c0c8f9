// Has a farm's worker compile the host code, which has been preprocessed here.
#pragma once

#include "nvidia/compile/host_compiler.h"

namespace fatlink::nvidia {

// `code` is all that `step` compiles, and the preprocessor has made it without a message. The
// result's one output is the object. Nothing if the step must run here.
std::optional<Result> compileHostCodeOnFarm(const Workspace& workspace, Command step,
                                            const HostJobs& jobs, std::string_view code);

}  // namespace fatlink::nvidia
