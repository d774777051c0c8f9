// Compiles a host half. nvcc writes launch stubs only in a device pass, so one runs, for the newest
// architecture as in nvcc itself, but stops after the front end.
#include <algorithm>

#include "nvidia/archs.h"
#include "nvidia/steps.h"
#include "nvidia/unit_steps.h"
#include "nvidia/words.h"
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
  return {"-dc", "-fdevice-syntax-only",
          format("-gencode=arch=compute_{0},code=compute_{0}", archNamed(newest).processor)};
}

void generateHostCode(UnitSteps& steps) {
  for (const Command& step : steps.plan().steps)
    if (contains(step.words, "-E")) steps.preprocess(step);
  steps.runFrontEnd(steps.plan().step("cudafe++"));
  steps.runFrontEnd(steps.plan().step("cicc"));
  writeFile(steps.file("unit.fatbin.c"), kNoFatBinary);
}

// Goes by way of one file that does not name the scratch folder, for the sake of compiler caches
// and of debug information.
void compileHostCode(const Session& session, const UnitSteps& steps, const std::string& output) {
  const std::string generated = steps.file("unit.cudafe1.cpp");
  const std::string preprocessed = steps.sharedFile("unit.ii");
  Command compile = steps.withHostFlags(steps.plan().step("-c"));

  Command preprocess = compile;
  replaceWord(preprocess.words, "-c", {"-E"});
  setValue(preprocess.words, "-o", preprocessed);
  append(preprocess.words, {"-w", "-g0"});
  steps.run(preprocess);
  if (!session.dryRun)
    writeFile(preprocessed, replaceAll(readFile(preprocessed), steps.file(""), ""));

  replaceWord(compile.words, generated, {preprocessed});
  setValue(compile.words, "-x", "c++-cpp-output");
  setValue(compile.words, "-o", output);
  compile.words.emplace_back("-frandom-seed=" + steps.moduleFileName());
  steps.launch(compile);
}

}  // namespace

Strings host(const Session& session, const HostJob& job) {
  Flags flags = sortFlags(job.unit.flags);
  if (flags.archList.empty()) flags.archList = archListMacro(job.archs);
  UnitSteps steps(session, job.unit, flags, hostArguments(job.archs), job.output,
                  "compile the host code of " + job.unit.source);
  generateHostCode(steps);
  compileHostCode(session, steps, job.output);
  return steps.dependencies();
}

}  // namespace fatlink::nvidia
