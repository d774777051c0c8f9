// One step of nvcc's pipeline, as an action.
#pragma once

#include "compile/compile.h"

namespace fatlink::nvidia {

// cudafe++ repeats every header in the host code, which would be most of the cache. So the cache
// keeps only an *outline*: its directives, and a hash of the rest. That is enough to find a known
// host object, and stands in the code's file until the code itself is needed.
struct HostOutline {
  std::function<void()> expand;  // Empty unless the file holds the outline.
  std::string positions;         // A digest of the real lines and files, which the outline lacks.
};

struct Workspace {
  const Session& session;
  std::string source;
  std::string scratch;             // The directory that holds the inputs and outputs of the steps.
  std::optional<Refusal> refusal;  // Why no step may use the cache, such as an unknown flag.
  std::string unitId;              // That of a library's source.

  // What the steps have read so far. Only one thread at a time may add to it.
  std::shared_ptr<Provenance> provenance = std::make_shared<Provenance>();

  std::shared_ptr<HostOutline> outline = std::make_shared<HostOutline>();

  void expandHostCode() const;
  std::string file(std::string_view name) const { return format("{}/{}", scratch, name); }
  std::string withoutScratch(std::string_view text) const;
  // The flags as FATLINK_EXPLAIN compares them: without files, and with the id named as such.
  Strings flagsToExplain(Strings argv) const;
};

// Notes the files that a run of the preprocessor has read, and where it has looked.
void noteReading(const Workspace& workspace, const Command& preprocess);

// For an action of this program. It holds neither a path nor anything of the other tools.
std::string digestOfTool(const Session& session, const std::string& program);

// That of cicc or ptxas, and "" for any other step.
std::string archOfStep(const Command& step);

// The files of the scratch directory that the step names are its inputs if they exist, and else its
// outputs. cicc's .gpu file is neither: it can take hundreds of megabytes, and no tool reads it.
Action actionOf(const Workspace& workspace, const Command& step);

// The place among the action's outputs of the file that follows `flag`.
size_t outputAfter(const Action& action, std::string_view flag);

// Puts the outputs into the scratch directory.
Result deliver(const Workspace& workspace, const Action& action, Result result);

// Runs one of NVIDIA's tools as nvcc would: in the user's directory, and without the cache.
Result runAsItIs(const Workspace& workspace, const Command& step);

// Runs the host compiler, which reads the user's files.
Result runOnHost(const Workspace& workspace, const Command& step, bool isHeavy = false);

}  // namespace fatlink::nvidia
