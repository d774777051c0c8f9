// Generates the pieces of a module. The plugin names each by its IR. The cache has some, and the
// others are generated in batches, on the job slots that are free.
#pragma once

#include <cstdint>

#include "action/explanation.h"
#include "amdgpu/compile/back_end.h"
#include "amdgpu/compile/plugin_connection.h"

namespace fatlink::amdgpu {

// The outputs of BackEnd::action(). The warnings are lines of JSON.
enum BackEndOutput : uint8_t { ObjectOutput, WarningsOutput };

// `listing` is an answer of the plugin, whose first piece has the number `first`. Returns the
// result of each piece, some of which may have failed.
std::vector<Result> generatePieces(const Session& session, const BackEnd& backEnd,
                                   PluginConnection& connection, const llvm::json::Object& listing,
                                   size_t first);

// Says which functions have changed in those that were not reused.
void explainPieces(Explanation& explanation, const llvm::json::Object& listing,
                   const std::vector<Result>& results);

}  // namespace fatlink::amdgpu
