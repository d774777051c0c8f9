// The worker runs GCC's own two jobs, since its driver would look for them in its installation.
// Preprocessed code has lost its columns and the macros that it came from, so a result counts only
// if neither can show: not in debug information, in a value or in a message, and not in the nop by
// which unoptimised code keeps two places apart.
#include "nvidia/compile/host_on_farm.h"

#include <llvm/ADT/StringRef.h>

#include "action/farm.h"
#include "core/driver_jobs.h"
#include "support/argv.h"

namespace fatlink::nvidia {
namespace {

bool mayShowColumns(const HostJobs& jobs, llvm::StringRef code) {
  const Strings levels = valuesAfter(jobs.argv, "-O");
  return jobs.hasDebugInfo || levels.empty() || contains({"0", "g"}, levels.back()) ||
         std::ranges::any_of(std::array{"__builtin_source_location", "__builtin_COLUMN",
                                        "optimize(", "optimize (", "__optimize__", "GCC optimize"},
                             [&](const char* text) { return code.contains(text); });
}

// Its answer has one remark, which names its target, unless it warns of a flag.
bool isDriverQuiet(const HostJobs& jobs) { return std::ranges::count(jobs.remarks, ':') <= 1; }

// The compiler's job and the assembler's, or nothing.
std::vector<Strings> jobsForCode(const Workspace& workspace, Command step) {
  const std::string input = workspace.file("sent.ii");
  writeFile(input, "");
  std::erase_if(step.argv, [&](const std::string& word) {
    return word == "-pipe" || word == format("-fdebug-prefix-map={}/=./", workspace.scratch);
  });
  setValue(step.argv, "-o", "/object");
  setValue(step.argv, "-x", "c++-cpp-output");
  std::ranges::replace_if(
      step.argv, [&](const std::string& word) { return word.starts_with(workspace.scratch); },
      input);
  const Answer answer = askForHostJobs(workspace, step);
  std::vector<Strings> jobs = jobsIn(answer.output);
  if (answer.status != 0 || jobs.size() != 2 || !contains(jobs[0], "-fpreprocessed")) return {};
  const std::string assembly = valuesOf(jobs[0], "-o").at(0);
  for (Strings& job : jobs) {
    for (const auto& [path, name] :
         {std::pair(input, "host.ii"), {assembly, "host.s"}, {"/object", "host.o"}})
      replaceArgument(job, path, {format("{}{}", kActionDirectory, name)});
    setValue(job, "-dumpdir", "./");
  }
  return jobs;
}

}  // namespace

std::optional<Result> compileHostCodeOnFarm(const Workspace& workspace, Command step,
                                            const HostJobs& jobs, std::string_view code) {
  if (!workspace.session.hasFarm() || !jobs.isGcc || !isDriverQuiet(jobs) ||
      contains(jobs.argv, "-frecord-gcc-switches") || mayShowColumns(jobs, code))
    return std::nullopt;
  const std::vector<Strings> own = jobsForCode(workspace, std::move(step));
  if (own.empty()) return std::nullopt;
  std::optional<Result> result =
      runOnFarm(workspace.session, {.command = {own[0]},
                                    .then = own[1],
                                    .inputs = {{"host.ii", {code, nullptr}}},
                                    .outputs = {"host.o"},
                                    .label = {"host compiler"}});
  return result && result->output.empty() ? std::move(result) : std::nullopt;
}

}  // namespace fatlink::nvidia
