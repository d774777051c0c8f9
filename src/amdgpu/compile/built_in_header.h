// The launcher's precompiled header, which holds only the headers that clang includes by itself.
//
// It costs as much as three compiles gain by it, and a compile that prints anything must be
// repeated without it. So it is used only after a run of compiles with the same flags that printed
// nothing.
#pragma once

#include "amdgpu/compile/precompiled_header.h"
#include "compile/compile.h"

namespace fatlink::amdgpu {

class BuiltInHeader {
 public:
  // `frontEnd` is one of the commands that clang's driver would run for the job.
  BuiltInHeader(const Session& session, const CompileRequest& request, const Strings& frontEnd);

  // With flags for the front end. It has none if this compile is to do without.
  PrecompiledHeader find() const;
  // Takes the outcome that counted, with the header or without.
  void note(const Outcome& outcome) const;

 private:
  Strings subject() const;
  size_t quietCompiles() const;

  const Session& session_;
  PrecompileRequest request_;
};

}  // namespace fatlink::amdgpu
