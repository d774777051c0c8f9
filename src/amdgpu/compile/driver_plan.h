// The jobs that clang's driver would run for one source, as the launcher is to run them.
#pragma once

#include "amdgpu/lld_command.h"
#include "compile/compile.h"
#include "support/files.h"

namespace fatlink::amdgpu {

struct DriverJob {
  Strings argv;
  // For a job of lld that makes an image of one front end's output, with known options.
  std::optional<LldCommand> link;

  bool isFrontEnd() const { return argv.size() > 1 && argv[1] == "-cc1"; }
  std::string output() const;
};

struct DriverPlan {
  std::vector<DriverJob> jobs;
  Strings arguments;     // Those that the driver got.
  std::string warnings;  // What the driver has to say about the command line.

  // The job that makes an image of this front end's output alone, or null.
  const DriverJob* linkOf(const DriverJob& frontEnd) const;
};

// The new offload driver's wrapper is replaced by the jobs that it would run in turn, so that a
// self-contained source has the same jobs under both drivers: a front end and lld for each
// architecture, the bundler, and the host's front end. Throws if a job is not known.
DriverPlan planOf(const Session& session, const CompileRequest& request, const TempDir& temp);

}  // namespace fatlink::amdgpu
