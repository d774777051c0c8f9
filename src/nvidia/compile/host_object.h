// The host compiler's step of a command, which ends with the fat binary inside a host object.
//
// It compiles a placeholder for the fat binary, so that an edit of a kernel does not run it again.
#pragma once

#include "nvidia/compile/host_compiler.h"

namespace fatlink::nvidia {

// May be asked before the step's input exists.
std::optional<HostJobs> askAboutHostObject(const Workspace& workspace, const Command& step);

// With jobs, the object is left in the workspace's provenance. Without, the step runs as it is.
Outcome compileHostObject(const Workspace& workspace, const Command& step, const Command& fatbinary,
                          const std::optional<HostJobs>& jobs);

}  // namespace fatlink::nvidia
