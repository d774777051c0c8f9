// Compiles the host half of a source. It names its fat binary by the unit's id, and never reads it.
#include "amdgpu/clang.h"
#include "amdgpu/precompiled_header.h"
#include "amdgpu/steps.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {

Strings host(const Session& session, const HostJob& job) {
  const Toolchain toolchain = toolchainFor(session);
  for (const std::string& arch : job.archs) installationFor(toolchain, arch, job.unit.flags);
  const TempDir temp(session.keepTemps);
  const Strings shared = hostCommand(toolchain, job.archs, job.unit.flags);
  PrecompiledHeader header;
  if (job.precompile && !session.workDir.empty() && session.launcher.empty() && !session.dryRun)
    header = precompiledHeaderFor(
        session, toolchain,
        {job.unit.source, shared, deviceCommand(toolchain, job.archs.front(), job.unit.flags)});
  Command command{session.launcher};
  append(command.words, shared);
  append(command.words, header.flags);
  if (session.color) command.words.emplace_back("-fcolor-diagnostics");
  // clang 19's driver drops -cuid from a host-only compile, and later ones override the front
  // end's.
  append(command.words, {"-cuid=" + job.unit.id, "-Xclang", "-cuid=" + job.unit.id, "-MD", "-MF",
                         temp.file("unit.d"), "-c", job.unit.source, "-o", job.output});
  session.run(command, format("compile the host code of {}", job.unit.source));
  if (session.dryRun) return {};

  Strings files = header.sourceFiles(parseDepfile(readFile(temp.file("unit.d"))));
  append(files, toolchain.files());
  return files;
}

}  // namespace fatlink::amdgpu
