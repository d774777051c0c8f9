// A library as its author describes it, to `fatlink build` or to CMake.
#pragma once

#include <vector>

#include "plan/batches.h"
#include "vendor/arch_list.h"

namespace fatlink {

// Directories inside a library's own.
constexpr std::string_view kGeneratedDirectory = "generated";
constexpr std::string_view kBatchDirectory = "batches";

struct Library {
  std::string directory;  // Absolute. It is the steps' work directory.
  std::string name;       // Goes into its units' ids.
  Strings roots;          // Directories whose location must not affect the output.
  ArchList targets;

  std::vector<CompileUnit> units;  // Those that are named one by one.
  ManifestRequest listed;          // The others, if it names a manifest. Its archs serve both.
  std::string spec;                // The spec that has been generated into the manifest, if any.
  Strings linkInputs;              // Objects, archives and bitcode.
  Flags flags;                     // Only those that fatlink's steps keep.
  // It then has no image. Each source becomes one of the vendor's own relocatable objects.
  bool relocatable = false;
  // Lets debug information name generated sources by their full paths. The output then depends on
  // where `directory` is.
  bool keepsDebugPaths = false;

  // Options of fatlink's steps, each spelled as they take it.
  Strings compileOptions;  // For both halves of a source.
  Strings hostOptions;
  Strings linkOptions;
  Strings budgetOptions;
  Strings bundleOptions;
  Strings embedOptions;
};

// The directories that the build writes sources into, and then the library's own roots.
Strings rootsOf(const Library& library);

// The named units, and then the manifest's. Writes the batches. Throws if a source is there twice.
std::vector<CompileUnit> unitsOf(const Library& library);

}  // namespace fatlink
