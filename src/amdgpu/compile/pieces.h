// Generates a module's code through the store. The plugin cuts the module into pieces and names
// each by its IR; the store has some, and the others are generated on the job slots that are free.
// A module that is not cut is its own only piece.
#pragma once

#include "amdgpu/compile/back_end.h"
#include "amdgpu/compile/dialogue.h"

namespace fatlink::amdgpu {

struct Generated {
  Outcome outcome;      // The compiler's.
  bool merged = false;  // The output is an object for fatlink's link, whatever the plugin's mode.
  uint64_t milliseconds = 0;  // What its code took to generate, now or earlier.
  bool isRepeatable = false;  // Whether the IR and the flags decide the output.
  Strings kernels;            // The symbols of those that the front end made, if it was asked.
};

// What the store keeps of a piece.
struct StoredCode {
  std::string object;
  std::string warnings;
  uint64_t milliseconds = 0;
};

std::optional<StoredCode> findCode(const ActionKey& key);
// These two add to the store's statistics.
void putCode(const ActionKey& key, const StoredCode& code, uint64_t kernels);
void countReuse(const StoredCode& code, uint64_t kernels);

// Ends the dialogue. `output` is the file that its command writes.
Generated generate(const Session& session, const BackEnd& backEnd, Dialogue& dialogue,
                   const std::string& output);

}  // namespace fatlink::amdgpu
