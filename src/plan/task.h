// One step of a build, and whether it has to run.
#pragma once

#include <string>

#include "store/inputs.h"
#include "support/process.h"

namespace fatlink {

struct Task {
  std::string title;  // "compile a.cu for gfx942"
  Strings arguments;  // For fatlink itself, from the command's name on.
  Strings inputs;     // Files that it reads. It waits for the tasks that write them.
  std::string output;
  bool hasDepfile = false;  // Whether it names further inputs in depfileOf().
  std::string toolchain;    // Its fingerprint.
};

std::string depfileOf(const Task& task);

// Whether the output was made by these arguments, from files that have not changed since.
bool isUpToDate(const Task& task, InputChecker& checker);

// The task as one would run it by hand. `extra` holds options that cannot change the output.
Command commandOf(const Task& task, const Strings& extra);

// Runs it with its output captured. If it succeeds, notes what isUpToDate() needs.
Outcome runTask(const Task& task, const Strings& extra, const IncludePath& includePath);

// Every file that the task read when it last ran.
Strings filesReadBy(const Task& task);

}  // namespace fatlink
