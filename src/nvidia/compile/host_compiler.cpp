// The result is named by the jobs that the host compiler's driver prints, and not by the step's own
// arguments. The jobs show what a wrapper adds, what a response file or a specs file holds, and
// what -march=native means on this machine.
#include "nvidia/compile/host_compiler.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "action/explanation.h"
#include "core/driver_jobs.h"
#include "core/pure_jobs.h"
#include "nvidia/compile/line_markers.h"
#include "store/source_scan.h"
#include "support/argv.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

// The flags of one job, without its files. Throws a refusal if it is not a known job.
Strings flagsOfHostJob(const Workspace& workspace, const Strings& job, bool hasDebugInfo) {
  const bool recordsMacros = contains(job, "-dD") || contains(job, "-debug-info-macro");
  const std::string tool = fileName(job.front());
  const bool isAssembler = tool == "as" || tool.ends_with("-as");
  const std::optional<std::string> program = findProgram(job.front());
  if (!program || (tool != "cc1plus" && !isAssembler && (job.size() < 2 || job[1] != "-cc1")))
    throw Refusal(Reason::UnusualSteps, "the host compiler would run {}", job.front());
  Strings flags;
  for (size_t i = 1; i < job.size(); ++i) {
    const std::string& word = job[i];
    if (contains({"-o", "-I", "-isystem", "-dumpdir"}, word) ||
        (!recordsMacros && (word == "-D" || word == "-U")))
      ++i;
    else if (!word.starts_with(workspace.scratch + "/") && word != "|" && word != "-" &&
             (hasDebugInfo || word.find("-compilation-dir=") == std::string::npos))
      flags.push_back(workspace.withoutScratch(word));
  }
  if (const std::string unknown = firstUnknownFlag(flags); !unknown.empty())
    throw Refusal(Reason::UnknownFlag, "fatlink does not know all that the host compiler's {} does",
                  unknown);
  return Strings{workspace.session.cache->identityOf(*program)} + flags;
}

bool asksForDebugInfo(const Strings& argv) {
  return std::ranges::any_of(argv, [](const std::string& word) {
    return startsWithAny(word, {"-g", "-debug-info-kind"}) && word != "-g0";
  });
}

HostJobs listHostJobs(const Workspace& workspace, const Command& step) {
  if (const std::optional<Refusal> refusal =
          workspace.refusal ? workspace.refusal : workspace.session.refusalToSplit())
    throw Refusal(*refusal);
  Command question = workspace.session.toolchain().asTool(step);
  question.environment.push_back("TMPDIR=" + workspace.scratch);
  const Answer answer = workspace.session.cache->inTurn([&] { return askForJobs(question); });
  const std::vector<Strings> listed = jobsIn(answer.output);
  if (answer.status != 0 || listed.empty())
    throw Refusal(Reason::CompilerRefuses, "the host compiler does not list its jobs");
  if (!answer.isWhole)
    throw Refusal(Reason::Wrapper,
                  "{} is a wrapper that does not end by running the compiler with exec",
                  step.argv.front());
  HostJobs jobs{answer.environment, fileName(listed.front().front()) == "cc1plus",
                asksForDebugInfo(listed.front())};
  for (const Strings& job : listed)
    append(jobs.argv, flagsOfHostJob(workspace, job, jobs.hasDebugInfo));
  // The driver's own warnings, as of a flag that it drops, are part of the result.
  for (const std::string& line : split(answer.output, "\n"))
    if (llvm::StringRef(line).split(' ').first.ends_with(":"))
      jobs.remarks += workspace.withoutScratch(line);
  return jobs;
}

}  // namespace

std::optional<HostJobs> askHostCompiler(const Workspace& workspace, const Command& step) {
  try {
    return listHostJobs(workspace, step);
  } catch (const Refusal& refusal) {
    workspace.session.tally().note(refusal);
    return std::nullopt;
  }
}

Outcome runHostCompiler(const Workspace& workspace, const Command& step,
                        const std::optional<HostJobs>& jobs, const std::string& preprocessed) {
  const Session& session = workspace.session;
  if (!jobs) return runOnHost(workspace, step, /*isHeavy=*/true);
  const std::string code = workspace.withoutScratch(MappedFile(preprocessed).bytes());
  if (mayIncludeInAssembly(code)) {
    session.tally().note(
        Refusal(Reason::ReadsFiles, "the assembly in its host code may include a file"));
    return runOnHost(workspace, step, /*isHeavy=*/true);
  }

  const bool needsPositions = jobs->hasDebugInfo;
  if (needsPositions)
    workspace.provenance->holdsPaths = workspace.provenance->holdsDirectory = true;
  if (contains(jobs->argv, "-record-command-line")) workspace.provenance->holdsCommand = true;
  const Action exact{.command = {Strings{step.argv.front()} + jobs->argv,
                                 {},
                                 needsPositions ? absolutePath(".") : ""},
                     .tool = digestOfTool(session, step.argv.front()),
                     .outputs = {"object"},
                     .cutOff = CutOff::HostCode,
                     .digest = hashOf({hashOfBytes(code), jobs->remarks})};
  // clang names a lambda or an unnamed type after its line, in __PRETTY_FUNCTION__ for one.
  std::optional<Action> anyLines;
  if (!needsPositions && jobs->isGcc)
    if (const auto lines = StableLines::of(code, session.toolchain().includePath))
      anyLines = exact.under(CutOff::HostCodeAnyLines,
                             hashOf({hashOfBytes(lines->text()), jobs->remarks}), exact.outputs);
  Explanation explanation(session, absolutePath(workspace.source) + " for the host",
                          {.command = {workspace.flagsToExplain(jobs->argv)}, .tool = exact.tool},
                          anyLines.value_or(exact).digest);

  const std::string object = valuesOf(step.argv, "-o").back();
  if (anyLines) session.cache->prefetch({*anyLines, exact});
  std::optional<Result> result = anyLines ? session.cache->find(*anyLines) : std::nullopt;
  if (!result) result = session.cache->find(exact);
  if (result) {
    writeFile(object, result->outputs.front());
    return *result;
  }
  explanation.sayOfWhole();
  result = runOnHost(workspace, step, /*isHeavy=*/true);
  if (result->status != 0) return *result;
  // A warning names real lines, so it is kept only for the exact code.
  result->outputs = {readFile(object)};
  session.cache->keep(anyLines && result->output.empty() ? *anyLines : exact, *result);
  return *result;
}

}  // namespace fatlink::nvidia
