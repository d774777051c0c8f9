// Generates the code of a module that a front end has made: from the cache, in pieces, or whole.
#pragma once

#include <cstdint>
#include <map>

#include "amdgpu/compile/back_end.h"
#include "amdgpu/compile/plugin_connection.h"

namespace fatlink::amdgpu {

// The compiler's outcome. Its CPU time is what the code took to generate, now or earlier.
struct Generated : Outcome {
  bool merged = false;  // The output is an object for fatlink's link, whatever the plugin's mode.
  bool isRepeatable = false;  // Whether the IR and the flags decide the output.
  Strings kernels;            // The symbols of those that the front end made, if it was asked.
  uint64_t frontEndMicroseconds = 0;  // Its CPU time, if it was asked.
  // The real checksum of a source for each that stands in, as long as the output is bitcode.
  std::map<std::string, std::string, std::less<>> checksums;
};

// Ends the connection. `output` is the file that its command writes.
Generated generate(const Session& session, const BackEnd& backEnd, PluginConnection& connection,
                   const std::string& output);

// Those with which generate() starts, unless the cache has the module.
std::vector<llvm::json::Value> likelyRequests(const BackEnd& backEnd);

// Puts the real checksums into the object that has been made of that output.
void restoreChecksums(const Generated& generated, const std::string& object);

}  // namespace fatlink::amdgpu
