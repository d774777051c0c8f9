// Compiles a source into a host object that holds its device code, as `clang -c` does.
#include "amdgpu/compile/clang.h"
#include "amdgpu/steps.h"
#include "core/object_compile.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

Strings objectArguments(const Session& session, const ObjectJob& job) {
  Strings argv = targetArguments(job.archs, job.unit.flags);
  append(argv, {"-cuid=" + job.unit.id, job.relocatable ? "-fgpu-rdc" : "-fno-gpu-rdc"});
  // Only the old driver's objects suit every stock link, and fatlink's.
  if (job.relocatable) argv.emplace_back("--no-offload-new-driver");
  if (job.compress && !job.relocatable) argv.emplace_back("--offload-compress");
  if (session.color) argv.emplace_back("-fcolor-diagnostics");
  if (job.emit == Emit::Ir) argv.emplace_back("-emit-llvm");
  if (job.emit != Emit::Object)
    append(argv, {"-S", "--offload-device-only", "--no-gpu-bundle-output", "-Qunused-arguments"});
  return argv;
}

// The driver's own depfile covers one half only, so it lacks a header that just one architecture
// includes. Each device half's front end is asked for a depfile of its own.
Strings deviceDepfileFlags(const std::string& arch, const std::string& depfile) {
  return {"-Xarch_" + arch, format("-Wp,-dependency-file,{},-MT,o,-sys-header-deps", depfile)};
}

}  // namespace

Strings compileObject(const Session& session, const ObjectJob& job) {
  const TempDir temp(session.keepTemps);
  const std::string hostDepfile = temp.file("host.d");
  const auto depfileFor = [&](size_t arch) { return temp.file(format("{}.d", arch)); };
  Strings argv = objectArguments(session, job);
  if (job.emit == Emit::Object) {
    append(argv, {"-c", "-MD", "-MF", hostDepfile});
    for (size_t i = 0; session.launcher.empty() && i < job.archs.size(); ++i)
      append(argv, deviceDepfileFlags(job.archs[i], depfileFor(i)));
  }
  append(argv, {job.unit.source, "-o", job.output});
  const Outcome outcome = job.emit == Emit::Object
                              ? runStockCompile(vendor(), session,
                                                {argv, clangFlagTable().parse(argv),
                                                 job.unit.source, job.output, argv, job.unit.id})
                              : runCompiler(session, argv);
  const auto says = [&](const char* text) {
    return outcome.output.find(text) != std::string::npos;
  };
  expectObject(
      job, outcome.status == 0,
      outcome.status != 0 && (says("undefined hidden symbol") ||
                              says("undefined protected symbol") || says("undefined symbol")));
  if (session.dryRun) return {};

  Strings files{job.unit.source};
  if (isFile(hostDepfile)) append(files, parseDepfile(readFile(hostDepfile)));
  for (size_t i = 0; i < job.archs.size(); ++i) {
    if (!isFile(depfileFor(i)))
      listIncludes(session, deviceCommand(session.toolchain(), job.archs[i], job.unit.flags),
                   job.unit.source, depfileFor(i), "list the headers of " + job.unit.source);
    append(files, parseDepfile(readFile(depfileFor(i))));
  }
  return files + job.unit.flags.namedFiles() + session.toolchain().dependencies;
}

}  // namespace fatlink::amdgpu
