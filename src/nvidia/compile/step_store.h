// Runs one step of nvcc's pipeline, and keeps its result in the store.
#pragma once

#include <functional>

#include "core/session.h"
#include "core/store.h"

namespace fatlink::nvidia {

struct Workspace {
  const Session& session;
  std::string scratch;  // The directory that holds the inputs and outputs of the steps.
  bool reuses = true;   // False in a dry run, and under a flag that is not known.
};

std::string withoutScratch(const Workspace& workspace, std::string_view text);

// Returns the step's messages, and prints none. Throws if an output cannot be written whole.
Outcome runStep(const Workspace& workspace, const Command& step);

ActionKey stepKey(const Workspace& workspace, std::string_view kind, Strings argv);

// The results of one source take tens of megabytes, mostly text, which shrinks tenfold.
std::string packFile(const std::string& path);
void unpackFile(const std::string& packed, const std::string& path);

// Writes the step's outputs from the store, if it has them.
std::optional<Outcome> replay(const Workspace& workspace, const Command& step, const ActionKey& key,
                              const Strings& outputs);

// Calls `run`, and stores its outputs if it succeeds. `keyFor` may depend on its messages.
Outcome runAndRecord(const std::function<Outcome()>& run, const Strings& outputs,
                     const std::function<ActionKey(const Outcome&)>& keyFor);

}  // namespace fatlink::nvidia
