// Runs the steps that nvcc lists for one source, whether a command or a library asks for it.
#pragma once

#include "nvidia/compile/step.h"

namespace fatlink::nvidia {

// The stages, in order. A half of a library's source lacks some of them.
struct Stages {
  // Throws a refusal if nvcc lists a step of any other kind.
  explicit Stages(const std::vector<Command>& steps);

  std::vector<Command> preprocess, cudafe, cicc, ptxas, fatbinary, host;

  std::function<bool(const Preprocessed&)> skips;  // As in a CompileRequest.
  std::function<void()> afterPreprocessing;
  // Whether cicc and ptxas work on a placeholder, as module_id.h describes: for the module id that
  // cudafe++ has made, or else for the id of a library's source, which is part of that.
  bool hidesModuleId = false;
  bool mayBeWholeProgram = false;  // For a library's device half, as nvidia/whole_program.h says.
  std::function<Outcome(const Command&)> compileHost;
};

// nvcc names an architecture's files after it only if there are several. Here they always are, so
// that no key depends on the other architectures.
void nameFilesByArchitecture(const Workspace& workspace, std::vector<Command>& steps);

// Each stage runs on the free job slots. As with nvcc, messages come in the order of the steps and
// end with the first failure.
Compiled runStages(const Workspace& workspace, const Stages& stages);

}  // namespace fatlink::nvidia
