// An action is one run of a tool, as a value. Its key is the digest of that value.
//
// An action with inputs is *sealed*: it runs in a new directory that holds those inputs and nothing
// else, on any machine. An action without inputs runs among the user's files, so its result can be
// stored only under a cut-off.
#pragma once

#include <cstdint>
#include <vector>

#include "action/cut_offs.h"
#include "admission/step.h"
#include "support/bytes.h"
#include "support/process.h"

namespace fatlink {

// In a sealed action's arguments, this goes before the name of each input and output.
constexpr std::string_view kActionDirectory = "/fatlink-action/";

struct Input {
  std::string name;
  Bytes contents;
};

struct Action {
  // It names a directory only if its result depends on where it runs.
  Command command;
  Strings then;  // A second command of the same tool, which takes on the files of the first.
  // A digest of the program, of all that it loads, and of fatlink's code that prepares and checks
  // its work. It stands for the program's path.
  std::string tool;
  std::vector<Input> inputs;
  Strings outputs;
  CutOff cutOff = CutOff::None;
  std::string digest;  // What the cut-off calls for.

  // The rest cannot change the result, and is no part of the key.
  Command toolPaths;     // Further arguments and variables, which say where the tool's parts are.
  Strings toolFiles;     // Those parts, if they are no libraries that the program is linked with.
  bool isHeavy = false;  // It is worth handing to a launcher or to another machine.
  bool hidesFullDisk = false;  // The tool exits with 0 although it has lost what it wrote.
  uint64_t kernels = 0;        // How many it generates, for the statistics.
  StepLabel label;  // What is left empty comes from the program's name, and from the session.
  // A flag that gives the tool several threads, with their number still to follow. It is added only
  // where processors are idle.
  std::string threadsFlag;

  bool isSealed() const { return !inputs.empty(); }
  // The same action, with a cut-off in the place of its inputs.
  Action under(CutOff kind, std::string standIn, Strings results) const;
};

std::string keyOf(const Action& action);

// If it is reused, its CPU time is that of the run which made it.
struct Result : Outcome {
  Strings outputs;  // The bytes of each, which are none if the tool has not written it.
  bool isReused = false;
  uint64_t kernels = 0;  // Those of the action that made it, if it is reused.
  unsigned threads = 1;
  std::vector<double> writtenAt;  // For each output of a fresh run: how far into it, from 0 to 1.
};

}  // namespace fatlink
