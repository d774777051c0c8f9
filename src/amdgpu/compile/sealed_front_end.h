// A front end among the user's files, as a sealed action.
//
// The preprocessor lists the files here, and they travel as they are. The worker's clang sees them,
// and nothing else, under their own names through a virtual file system. Preprocessed text would
// not do: it has other messages and other debug information.
#pragma once

#include "action/session.h"

namespace fatlink::amdgpu {

class SealedFrontEnd {
 public:
  // `action` runs clang's driver or clang -cc1 on one half, and writes a depfile with all headers.
  // That depfile is written now. Nothing if the half cannot be compiled elsewhere.
  static std::optional<SealedFrontEnd> of(const Session& session, Action action);

  // Runs it on the farm with further inputs and outputs. The result has those outputs, and then
  // the compiler's own. Nothing unless it has succeeded, and has read the very files that it would
  // here.
  std::optional<Result> run(const Session& session, const Input& input,
                            const Strings& outputs) const;

 private:
  void moveOutputs();
  bool moveInputs(const Strings& paths);

  Action action_;
  Strings files_;
  std::string depfile_;  // Its text.
};

}  // namespace fatlink::amdgpu
