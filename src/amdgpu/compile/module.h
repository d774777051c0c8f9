// Generates the code of a module that a front end has made: from the cache, in pieces, or whole.
#pragma once

#include "amdgpu/compile/back_end.h"
#include "amdgpu/compile/plugin_connection.h"

namespace fatlink::amdgpu {

// The compiler's outcome. Its CPU time is what the code took to generate, now or earlier.
struct Generated : Outcome {
  bool merged = false;  // The output is an object for fatlink's link, whatever the plugin's mode.
  bool isRepeatable = false;  // Whether the IR and the flags decide the output.
  Strings kernels;            // The symbols of those that the front end made, if it was asked.
};

// Ends the connection. `output` is the file that its command writes.
Generated generate(const Session& session, const BackEnd& backEnd, PluginConnection& connection,
                   const std::string& output);

}  // namespace fatlink::amdgpu
