// The tasks that make one library: what `fatlink build` runs.
#pragma once

#include <vector>

#include "build/batches.h"
#include "build/task.h"
#include "support/source_stamps.h"

namespace fatlink {

// Folders inside a library's own.
constexpr std::string_view kGeneratedFolder = "generated";
constexpr std::string_view kBatchFolder = "batches";

struct Library {
  std::string folder;  // Absolute. Holds every task's output, and is their work folder.
  Strings archs;
  std::vector<CompileUnit> units;
  std::string manifest;  // Where the guards come from; may be empty.
  Strings linkInputs;    // Objects, archives and bitcode.
  std::string compiler;
  Strings roots;
  std::string environment;  // Stands for the variables that the tools read.

  // Arguments for the steps, each spelled as they take it.
  Strings unitArguments;  // For both halves of a source.
  Strings linkArguments;
  Strings bundleArguments;
};

// The last task's output is the library's host object.
std::vector<Task> tasksOf(const Library& library);

// Call it once the generated sources exist.
SourceStamps stampsFor(const Library& library);

// The files that the tasks read when they last ran, except those that the build itself writes.
Strings sourceFilesOf(const std::vector<Task>& tasks, const std::string& folder);

}  // namespace fatlink
