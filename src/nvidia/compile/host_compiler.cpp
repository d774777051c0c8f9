// The result is named by the jobs that the host compiler's driver prints, and not by the step's own
// arguments. The jobs show what a wrapper adds, what a response file or a specs file holds, and
// what -march=native means on this machine.
#include "nvidia/compile/host_compiler.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "core/driver_jobs.h"
#include "core/pure_jobs.h"
#include "core/source_scan.h"
#include "nvidia/compile/line_markers.h"
#include "support/argv.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

// The flags of one job, without its files. Nothing if it is not a known job.
std::optional<Strings> flagsOfHostJob(const Workspace& workspace, const Strings& job,
                                      bool hasDebugInfo) {
  const std::string tool = fileName(job.front());
  const bool isAssembler = tool == "as" || tool.ends_with("-as");
  if (tool != "cc1plus" && !isAssembler && (job.size() < 2 || job[1] != "-cc1"))
    return std::nullopt;
  Strings flags;
  for (size_t i = 1; i < job.size(); ++i) {
    const std::string& word = job[i];
    if (contains({"-o", "-I", "-isystem", "-dumpdir"}, word))
      ++i;
    else if (!word.starts_with(workspace.scratch + "/") && word != "|" && word != "-" &&
             (hasDebugInfo || word.find("-compilation-dir=") == std::string::npos))
      flags.push_back(word);
  }
  if (!firstUnknownFlag(flags).empty()) return std::nullopt;
  const std::optional<std::string> program = findProgram(job.front());
  if (!program) return std::nullopt;
  return Strings{identityOf(*program)} + flags;
}

bool asksForDebugInfo(const Strings& argv) {
  return std::ranges::any_of(argv, [](const std::string& word) {
    return startsWithAny(word, {"-g", "-debug-info-kind"}) && word != "-g0";
  });
}

}  // namespace

std::optional<HostJobs> askHostCompiler(const Workspace& workspace, const Command& step) {
  if (!workspace.reuses) return std::nullopt;
  Command question = workspace.session.toolchain().asTool(step);
  question.environment.push_back("TMPDIR=" + workspace.scratch);
  const Answer answer = askForJobs(question);
  const std::vector<Strings> listed = jobsIn(answer.output);
  if (answer.status != 0 || !answer.isWhole || listed.empty()) return std::nullopt;
  HostJobs jobs{answer.environment, fileName(listed.front().front()) == "cc1plus"};
  for (const Strings& job : listed) {
    const std::optional<Strings> flags =
        flagsOfHostJob(workspace, job, asksForDebugInfo(listed.front()));
    if (!flags) return std::nullopt;
    append(jobs.argv, *flags);
  }
  // The driver's own warnings, as of a flag that it drops, are part of the result.
  for (const std::string& line : split(answer.output, "\n"))
    if (llvm::StringRef(line).split(' ').first.ends_with(":")) jobs.argv.push_back(line);
  return jobs;
}

Outcome runHostCompiler(const Workspace& workspace, const Command& step,
                        const std::optional<HostJobs>& jobs, const std::string& preprocessed) {
  if (!jobs) return runStep(workspace, step);
  const std::string code = withoutScratch(workspace, MappedFile(preprocessed).bytes());
  if (mayIncludeInAssembly(code)) return runStep(workspace, step);

  const ActionKey command = stepKey(workspace, "host", Strings{step.argv.front()} + jobs->argv);
  const bool needsPositions = asksForDebugInfo(jobs->argv);
  const ActionKey exact = ActionKey(command).add(code).add(needsPositions ? absolutePath(".") : "");
  // clang names a lambda or an unnamed type after its line, in __PRETTY_FUNCTION__ for one.
  std::optional<ActionKey> anyLines;
  if (!needsPositions && jobs->isGcc)
    if (const auto lines = StableLines::of(code, workspace.session.toolchain().includePath))
      anyLines = ActionKey(command).add(lines->text());

  const Strings outputs = valuesOf(step.argv, "-o");
  if (std::optional<Outcome> outcome =
          anyLines ? replay(workspace, step, *anyLines, outputs) : std::nullopt)
    return *outcome;
  if (std::optional<Outcome> outcome = replay(workspace, step, exact, outputs)) return *outcome;
  // A warning names real lines, so it is kept only for the exact code.
  return runAndRecord([&] { return runStep(workspace, step); }, outputs,
                      [&](const Outcome& outcome) {
                        return anyLines && outcome.output.empty() ? *anyLines : exact;
                      });
}

}  // namespace fatlink::nvidia
