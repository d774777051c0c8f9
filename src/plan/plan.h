// The steps that make one library. `fatlink build` runs them (run.h), and the CMake package has
// them printed (cmake.h), so both make the same bytes from the same inputs.
//
// An argv here is for fatlink itself, and starts with the step's name. It lacks what CMake decides
// only at build time: the user's compiler flags, and the paths of inputs and outputs.
#pragma once

#include "plan/library.h"

namespace fatlink {

struct Compile {
  size_t unit = 0;  // An index into the plan's units.
  Strings argv;     // Follows the group's argv and the user's flags.
};

// Compiles whose objects go into one step, in this order. CMake makes a target of each group.
struct CompileGroup {
  std::string name;  // An architecture as part of a file name, "host" or "object".
  Strings argv;
  std::vector<Compile> compiles;
};

struct ImagePlan {
  std::string arch;
  CompileGroup compiles;
  Strings link;
};

struct Plan {
  Library library;
  Toolchain toolchain;
  std::string toolchainId;  // By which its steps find that.
  ToolchainInfo info;
  std::vector<CompileUnit> units;
  std::vector<ImagePlan> images;
  CompileGroup hostHalves;
  CompileGroup objects;  // Stand-alone sources, and those of a relocatable library.
  Strings bundle;
  Strings embed;
  Strings notes;  // For the user.

  // A library of only stand-alone sources has no image of its own.
  bool needsImages(const Strings& linkInputs) const;
};

// Checks the toolchain, and writes the batches.
Plan planOf(Library library, Session session);

// Appends a compile's argv to its group's. An --arch in it replaces the group's.
Strings withOwnArguments(Strings argv, const Strings& own);

// The arguments by which a link, and then embed, take a library's link inputs.
Strings argumentsToLink(const Strings& linkInputs);
Strings argumentsToEmbed(const Strings& linkInputs, const Strings& standaloneObjects);

}  // namespace fatlink
