// The host compiler's step of nvcc's pipeline.
#pragma once

#include "nvidia/compile/step.h"

namespace fatlink::nvidia {

// What the host compiler's driver says that it would run for a step.
struct HostJobs {
  Strings argv;  // Of all its jobs, without what cannot matter to preprocessed code.
  bool isGcc = false;
  bool hasDebugInfo = false;
  Strings macros;       // The -D and -U flags that `argv` lacks.
  std::string remarks;  // What else is printed that the code does not decide.
};

Answer askForHostJobs(const Workspace& workspace, const Command& step);

// Nothing unless the arguments and the code decide the object, and the jobs write nothing else.
// The tally then has the reason.
std::optional<HostJobs> askHostCompiler(const Workspace& workspace, const Command& step);

// Runs the step unless the cache has its result. Its output must be in the scratch directory.
// `preprocess` writes all the code that it compiles to the file `preprocessed`.
Outcome runHostCompiler(const Workspace& workspace, const Command& step, const HostJobs& jobs,
                        const std::string& preprocessed,
                        const std::function<Outcome()>& preprocess);

}  // namespace fatlink::nvidia
