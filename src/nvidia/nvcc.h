// The commands that nvcc would run, as `nvcc --dryrun` prints them. fatlink runs them itself: so
// it can stop between two, leave one out, and keep users' text away from nvcc's shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "action/resolution.h"
#include "action/session.h"
#include "nvidia/flags.h"
#include "support/wrappers.h"

namespace fatlink::nvidia {

// Placeholders in what nvcc is asked, so that one answer serves every source of a library.
constexpr std::string_view kPipelineSource = "/unit.cu";
constexpr std::string_view kPipelineDirectory = "/fatlink-scratch";
constexpr std::string_view kPipelineHostFlags = "-DFATLINK_HOST_FLAGS";

struct Pipeline {
  std::string nvcc;
  Strings variables;           // NAME=value; the last of a name counts.
  std::vector<Command> steps;  // Each program is a full path.

  // The first step that runs this tool, or has this argument.
  Command step(std::string_view toolOrArgument) const;

  // Another program of the same toolkit, such as fatbinary.
  Command tool(const std::string& name, const Strings& arguments) const;
};

// With --threads, nvcc sends the messages of each step to files. Free job slots take its place.
std::string_view withoutRedirections(std::string_view line);

// Reads what `nvcc --dryrun` printed, and puts `scratch` in the place of kPipelineDirectory.
Pipeline parsePipeline(const std::string& nvcc, const std::string& text,
                       std::string_view scratch = kPipelineDirectory);

// Runs a command that has --dryrun.
Answer askNvcc(Command command);

// Whether `nvcc --help` lists this flag, by its long name.
bool nvccHasFlag(const Session& session, std::string_view flag);

// `compiler` is the user's choice; without one, CUDACXX, else where CMake looks.
Toolchain resolveToolchain(const std::string& compiler, const Flags& flags, Commands commands);

// nvcc and these flags, with CUDAHOSTCXX unless they name a host compiler.
Strings nvccCommand(const std::string& nvcc, const Strings& flags);

// What nvcc would do to kPipelineSource with `flags`, with its files in `scratch`. Asks even in a
// dry run. `task` completes "cannot ...". nvcc's own warnings go to `remarks`, or else are printed.
Pipeline pipelineFor(const Session& session, const Strings& flags, const std::string& scratch,
                     const std::string& task, std::string* remarks = nullptr);

// For finding the toolkit's parts rather than for running.
Pipeline toolkitPipeline(const Session& session, const Flags& given = {});

// The path of one of the toolkit's libraries.
std::string toolkitLibrary(const Toolchain& toolchain, const std::string& file);

}  // namespace fatlink::nvidia
