// Compiles a host half. nvcc writes launch stubs only in a device pass, so one runs, for the newest
// architecture as in nvcc itself, but stops after the front end.
#include <algorithm>

#include "nvidia/archs.h"
#include "nvidia/compile/host_compiler.h"
#include "nvidia/compile/unit_steps.h"
#include "nvidia/steps.h"
#include "support/argv.h"
#include "support/error.h"

namespace fatlink::nvidia {
namespace {

// Stands where nvcc includes the source's own fat binary. The stubs take only its address.
constexpr std::string_view kNoFatBinary = "static const char __FATIDNAME(__NV_MODULE_ID) = 0;\n";

Strings hostArguments(const Strings& archs) {
  const std::string newest = std::ranges::max(archs, {}, [](const std::string& name) {
    const Arch arch = archNamed(name);
    return std::pair(arch.number(), arch.processor);
  });
  return {"-dc", format("-gencode=arch=compute_{0},code=compute_{0}", archNamed(newest).processor)};
}

// CUDA 12.0 to 12.2 cannot stop after the front end, but can stop at the IR for LTO.
std::string stopAfterFrontEnd(const Toolchain& toolchain) {
  return nvccHasFlag(toolchain, "--fdevice-syntax-only") ? "--device-syntax-only" : "-lto";
}

void generateHostCode(const Session& session, UnitSteps& steps) {
  for (const Command& step : steps.pipeline().steps)
    if (contains(step.argv, "-E")) steps.preprocess(step);
  const Command cudafe = steps.frontEnd("cudafe++");
  steps.report(cudafe, runCudafe(steps.workspace(), cudafe));
  Command cicc = steps.frontEnd("cicc");
  cicc.argv.push_back(stopAfterFrontEnd(session.toolchain()));
  steps.report(cicc, runCiccFrontEnd(steps.workspace(), cicc));
  writeFile(steps.file("unit.fatbin.c"), kNoFatBinary);
}

// Goes by way of one file that does not name the scratch directory, for the sake of compiler caches
// and of debug information.
void compileHostCode(const Session& session, const UnitSteps& steps, const HostJob& job) {
  const std::string generated = steps.file("unit.cudafe1.cpp");
  const std::string preprocessed = steps.sharedFile("unit.ii");
  Command compile = steps.withHostFlags(steps.pipeline().step("-c"));

  Command preprocess = compile;
  replaceArgument(preprocess.argv, "-c", {"-E"});
  setValue(preprocess.argv, "-o", preprocessed);
  append(preprocess.argv, {"-w", "-g0"});
  steps.run(preprocess);
  if (!session.dryRun)
    writeFile(preprocessed, replaceAll(readFile(preprocessed), steps.file(""), ""));

  replaceArgument(compile.argv, generated, {preprocessed});
  setValue(compile.argv, "-x", "c++-cpp-output");
  setValue(compile.argv, "-o", job.output);
  compile.argv.emplace_back("-frandom-seed=" + steps.moduleFileName());
  const Flags sideFiles = hostFlagsIn(job.unit.flags).only({Role::SideFile});
  if (!sideFiles.empty()) {
    // GCC names side files after -dumpbase, or else after the temporary output.
    append(compile.argv, sideFiles.argv());
    append(compile.argv,
           {"-dumpbase", job.destination, "-dumpbase-ext", extensionOf(job.destination)});
    steps.run(compile);
  } else if (!session.launcher.empty()) {
    steps.launch(compile);
  } else {
    setValue(compile.argv, "-o", steps.file("unit.o"));
    const std::optional<HostJobs> jobs = askHostCompiler(steps.workspace(), compile);
    steps.report(compile, runHostCompiler(steps.workspace(), compile, jobs, preprocessed));
    if (!session.dryRun) copyFile(steps.file("unit.o"), job.output);
  }
}

}  // namespace

Strings host(const Session& session, const HostJob& job) {
  ToolFlags flags = sortFlags(job.unit.flags);
  if (flags.archList.empty()) flags.archList = archListMacro(job.archs);
  UnitSteps steps(session, job.unit, flags, hostArguments(job.archs), job.output,
                  "compile the host code of " + job.unit.source);
  generateHostCode(session, steps);
  compileHostCode(session, steps, job);
  return steps.dependencies();
}

}  // namespace fatlink::nvidia
