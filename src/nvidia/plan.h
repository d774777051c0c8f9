// The commands that nvcc would run, as `nvcc --dryrun` prints them. fatlink runs them itself: so
// it can stop between two, leave one out, and keep users' text away from nvcc's shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nvidia/flags.h"
#include "session.h"

namespace fatlink::nvidia {

// Stand-ins in what nvcc is asked, so that one plan serves every source of a library.
constexpr std::string_view kPlanSource = "/unit.cu";
constexpr std::string_view kPlanFolder = "/fatlink-scratch";
constexpr std::string_view kPlanHostFlags = "-DFATLINK_HOST_FLAGS";

struct Plan {
  std::string nvcc;
  Strings variables;           // NAME=value; the last of a name counts.
  std::vector<Command> steps;  // Each program is a full path.

  // The first step that runs this tool, or has this word.
  Command step(std::string_view toolOrWord) const;

  // Another program of the same toolkit, such as fatbinary.
  Command tool(const std::string& name, const Strings& arguments) const;

  // nvcc and every program that a step runs.
  Strings programs() const;
};

// Reads what `nvcc --dryrun` printed.
Plan parsePlan(const std::string& nvcc, const std::string& text);

// --compiler, else CUDACXX, else where CMake looks.
std::string findNvcc(const Session&);

// nvcc and the user's flags for it, with CUDAHOSTCXX unless they name a host compiler.
Strings nvccCommand(const Session&, const Flags&);

// What nvcc would do to kPlanSource, with its files in `scratch`. Asks even in a dry run, and
// only once for a session's workDir. `task` completes "cannot ...".
Plan planFor(const Session&, const Flags&, const Strings& arguments, const std::string& scratch,
             const std::string& task);

// A plan for finding the toolkit's parts rather than for running.
Plan toolkitPlan(const Session&, const Flags& = {});

// The path of a library among a step's -L folders.
std::string findLibrary(const Command& step, const std::string& name);

}  // namespace fatlink::nvidia
