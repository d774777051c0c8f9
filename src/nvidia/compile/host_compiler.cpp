// The result is named by the jobs that the host compiler's driver prints, and not by the step's own
// arguments. The jobs show what a wrapper adds, what a response file or a specs file holds, and
// what -march=native means on this machine.
#include "nvidia/compile/host_compiler.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "action/explanation.h"
#include "core/driver_jobs.h"
#include "core/pure_jobs.h"
#include "nvidia/compile/host_on_farm.h"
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
  if (!contains(workspace.session.toolchain().dependencies, *program))
    workspace.provenance->files.push_back(*program);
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
  const Answer answer = askForHostJobs(workspace, step);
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
  for (const Strings& argv : {listed.front(), step.argv})
    for (size_t i = 1; i < argv.size(); ++i)
      if (startsWithAny(argv[i], {"-D", "-U"}) || argv[i - 1] == "-D" || argv[i - 1] == "-U")
        jobs.macros.push_back(argv[i]);
  // The driver's own warnings, as of a flag that it drops, are part of the result.
  for (const std::string& line : split(answer.output, "\n"))
    if (llvm::StringRef(line).split(' ').first.ends_with(":"))
      jobs.remarks += workspace.withoutScratch(line);
  return jobs;
}

// The keys under which the object of some preprocessed code may lie, the wider one first.
class HostKeys {
 public:
  HostKeys(const Workspace& workspace, const Command& step, const HostJobs& jobs)
      : workspace_(workspace),
        jobs_(jobs),
        base_{.command = {Strings{step.argv.front()} + jobs.argv,
                          {},
                          jobs.hasDebugInfo ? absolutePath(".") : ""},
              .tool = digestOfTool(workspace.session, step.argv.front())} {}

  // clang names a lambda or an unnamed type after its line, in __PRETTY_FUNCTION__ for one. The
  // compile repeats the preprocessor's `messages`, as of an include directory that is none.
  std::vector<Action> ofCode(std::string_view code, const std::string& messages) const {
    std::vector<Action> keys;
    const auto add = [&](CutOff kind, std::string_view text) {
      keys.push_back(ofDigest(kind, hashOf({hashOfBytes(text), jobs_.remarks, messages})));
    };
    if (!jobs_.hasDebugInfo && jobs_.isGcc)
      if (const auto lines = StableLines::of(code, workspace_.session.toolchain().includePath))
        add(CutOff::HostCodeAnyLines, lines->text());
    add(CutOff::HostCode, code);
    return keys;
  }

  Action ofDigest(CutOff kind, const std::string& digest) const {
    return base_.under(kind, digest, {"object"});
  }

  // Its result is the digest of the code's own key of that kind.
  Action ofOutline(const Action& key) const {
    const std::string positions =
        key.cutOff == CutOff::HostCode ? workspace_.outline->positions : "";
    return base_.under(CutOff::HostOutline,
                       hashOf(Strings{key.digest, positions, workspace_.unitId} + jobs_.macros),
                       {"digest"});
  }

 private:
  const Workspace& workspace_;
  const HostJobs& jobs_;
  Action base_;
};

std::optional<Result> findFirst(ActionCache& cache, const std::vector<Action>& keys) {
  cache.prefetch(keys);
  for (const Action& key : keys)
    if (std::optional<Result> result = cache.find(key)) return result;
  return std::nullopt;
}

}  // namespace

Answer askForHostJobs(const Workspace& workspace, const Command& step) {
  Command question = workspace.session.toolchain().asTool(step);
  question.environment.push_back("TMPDIR=" + workspace.scratch);
  return workspace.session.cache->inTurn([&] { return askForJobs(question); });
}

std::optional<HostJobs> askHostCompiler(const Workspace& workspace, const Command& step) {
  try {
    return listHostJobs(workspace, step);
  } catch (const Refusal& refusal) {
    workspace.session.tally().note(refusal);
    return std::nullopt;
  }
}

Outcome runHostCompiler(const Workspace& workspace, const Command& step, const HostJobs& jobs,
                        const std::string& preprocessed,
                        const std::function<Outcome()>& preprocess) {
  ActionCache& cache = *workspace.session.cache;
  Provenance& provenance = *workspace.provenance;
  if (jobs.hasDebugInfo) provenance.holdsPaths = provenance.holdsDirectory = true;
  if (contains(jobs.argv, "-record-command-line")) provenance.holdsCommand = true;
  const HostKeys keys(workspace, step, jobs);
  const auto readCode = [&] { return workspace.withoutScratch(MappedFile(preprocessed).bytes()); };
  const std::string object = valuesOf(step.argv, "-o").back();

  std::vector<Action> ofOutline;
  if (workspace.outline->expand)
    if (const Outcome outcome = preprocess(); outcome.status == 0)
      ofOutline = keys.ofCode(readCode(), outcome.output);
  std::vector<Action> pointers;
  std::ranges::transform(ofOutline, std::back_inserter(pointers),
                         std::bind_front(&HostKeys::ofOutline, keys));
  cache.prefetch(pointers);
  std::vector<Action> ofCode;
  for (size_t i = 0; i < pointers.size(); ++i)
    if (const std::optional<Result> known = cache.peek(pointers[i]))
      ofCode.push_back(keys.ofDigest(ofOutline[i].cutOff, known->outputs.front()));
  std::optional<Result> result = findFirst(cache, ofCode);

  std::string code;
  bool isQuiet = false;
  if (!result) {
    workspace.expandHostCode();
    Outcome outcome = preprocess();
    if (outcome.status != 0) return outcome;
    code = readCode();
    isQuiet = outcome.output.empty();
    if (mayIncludeInAssembly(code)) {
      workspace.session.tally().note(
          Refusal(Reason::ReadsFiles, "the assembly in its host code may include a file"));
      return runOnHost(workspace, step, /*isHeavy=*/true);
    }
    ofCode = keys.ofCode(code, outcome.output);
    result = findFirst(cache, ofCode);
    for (size_t i = 0; i < pointers.size(); ++i)
      for (const Action& key : ofCode)
        if (key.cutOff == ofOutline[i].cutOff) cache.put(pointers[i], {{}, {key.digest}});
  }

  Explanation explanation(
      workspace.session, absolutePath(workspace.source) + " for the host",
      {.command = {workspace.flagsToExplain(jobs.argv)}, .tool = ofCode.front().tool},
      ofCode.front().digest);
  if (result) {
    writeFile(object, result->outputs.front());
  } else {
    explanation.sayOfWhole();
    if (isQuiet) result = compileHostCodeOnFarm(workspace, step, jobs, code);
    if (result)
      writeFile(object, result->outputs.front());
    else
      result = runOnHost(workspace, step, /*isHeavy=*/true);
    if (result->status != 0) return *result;
    // A warning names real lines, so it is kept only for the exact code.
    result->outputs = {readFile(object)};
    cache.keep(result->output.empty() ? ofCode.front() : ofCode.back(), *result);
  }
  // GCC numbers unnamed types through the whole source.
  provenance.holdsCounts |= llvm::StringRef(result->outputs.front()).contains("._anon_");
  return *result;
}

}  // namespace fatlink::nvidia
