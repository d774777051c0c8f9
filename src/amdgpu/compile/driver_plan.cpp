#include "amdgpu/compile/driver_plan.h"

#include <algorithm>
#include <map>

#include "amdgpu/steps.h"
#include "amdgpu/target.h"
#include "core/driver_jobs.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace fatlink::amdgpu {
namespace {

bool runs(const Strings& job, const Strings& tools) {
  return startsWithAny(fileName(job.front()), tools);
}

bool wantsColor(const Session& session, const Strings& arguments) {
  const auto decides = [](const std::string& flag) {
    return flag.starts_with("-f") && flag.find("color") != std::string::npos;
  };
  return session.color && std::ranges::none_of(arguments, decides);
}

Answer askCompiler(const Session& session, const Strings& arguments, const TempDir& temp) {
  const Command command{Strings{session.toolchain().compiler} + arguments,
                        {"TMPDIR=" + temp.path()}};
  Answer answer = session.cache->inTurn([&] { return askForJobs(command, {"hipcc"}); });
  expectPlainWrapper(session.toolchain(), answer);
  std::erase(answer.arguments, "-###");
  return answer;
}

// The driver makes a source's id of its path and its whole command line.
void takeIdOfOtherCommand(std::vector<Strings>& jobs, const Answer& other) {
  const std::vector<Strings> others = jobsIn(other.output);
  const Strings ids = others.empty() ? Strings() : valuesAfter(others.front(), "-cuid=");
  for (Strings& job : jobs)
    for (std::string& argument : job)
      if (argument.starts_with("-cuid=") && !ids.empty()) argument = "-cuid=" + ids.back();
}

// Pieces need fatlink's link, which knows only some targets. Any other job of lld runs as it is.
std::optional<LldCommand> knownLink(const Strings& job) {
  try {
    LldCommand link = readLldCommand({job.begin() + 1, job.end()});
    if (link.inputs.size() == 1 && findProcessor(Target::parse(link.arch)->processor)) return link;
  } catch (const Error&) {
    stopIfInterrupted();
  }
  return std::nullopt;
}

// The wrapper has another clang link each architecture. Returns that clang's job of lld.
Strings lldJobOf(const Session& session, Strings clang, const std::string& input) {
  const std::string output = valuesOf(clang, "-o").at(0);
  setValue(clang, "-o", "/image");
  setValue(clang, "-dumpdir", "/image.");
  const auto isInput = [](const std::string& word) {
    return word.starts_with('/') && word.ends_with(".o");
  };
  if (std::ranges::count_if(clang, isInput) != 1) fail("the device link has further inputs");
  std::ranges::replace_if(clang, isInput, "/dev/null");
  const Outcome answer = session.ask(session.toolchain().asTool({clang + Strings{"-###"}}));
  std::vector<Strings> jobs = jobsIn(answer.output);
  if (answer.status != 0 || jobs.size() != 1 || !isLldForAmd(jobs.front()) ||
      answer.output.find("warning: ") != std::string::npos)
    fail("the device link is not the usual one");
  replaceArgument(jobs.front(), "/dev/null", {input});
  setValue(jobs.front(), "-o", output);
  return jobs.front();
}

// The wrapper lists its jobs only for a real package, so it gets one of empty modules.
std::vector<Strings> jobsOfWrapper(const Session& session, const Strings& packager,
                                   const Strings& wrapper, const TempDir& temp) {
  std::map<std::string, std::string> inputs;
  for (const std::string& image : valuesAfter(packager, "--image=")) {
    const Strings fields = split(image, ",");
    const std::string file = valuesAfter(fields, "file=").at(0);
    writeFile(file, "BC\xc0\xde");
    inputs[valuesAfter(fields, "arch=").at(0)] = file;
  }
  Outcome answer = session.execute({{packager}});
  if (answer.status == 0)
    answer = session.execute({{wrapper + Strings{"--dry-run"}, {"TMPDIR=" + temp.path()}}});
  // It prints the arguments without quotes.
  const bool isReadable = join(wrapper, "").find_first_of(" \"\n") == std::string::npos;
  std::vector<Strings> jobs = jobsIn(answer.output);
  if (answer.status != 0 || !isReadable || jobs.size() != inputs.size() + 1 ||
      split(answer.output, "\n").size() != jobs.size() ||
      !runs(jobs.back(), {"clang-offload-bundler"}))
    fail("the jobs of {} are not the usual ones", fileName(wrapper.front()));
  for (Strings& job : std::span(jobs).first(inputs.size())) {
    const auto input = inputs.find(join(valuesAfter(job, "-mcpu="), ""));
    if (input == inputs.end()) fail("the device link is not the usual one");
    job = lldJobOf(session, job, input->second);
  }
  for (std::string& argument : jobs.back())
    if (argument.starts_with("-output=")) argument = "-output=" + valuesOf(wrapper, "-o").at(0);
  return jobs;
}

// Where the wrapper cannot be taken apart, it runs as it is.
void expandWrapper(const Session& session, std::vector<Strings>& jobs, const TempDir& temp) {
  const auto wrapper = std::ranges::find_if(
      jobs, [](const Strings& job) { return contains(job, "--emit-fatbin-only"); });
  if (wrapper == jobs.end() || wrapper == jobs.begin()) return;
  try {
    const std::vector<Strings> own = jobsOfWrapper(session, wrapper[-1], *wrapper, temp);
    jobs.insert(jobs.erase(wrapper - 1, wrapper + 1), own.begin(), own.end());
  } catch (const Error& reason) {
    stopIfInterrupted();
    session.tally().note(Refusal(Reason::UnusualSteps, "{}", reason.what()));
  }
}

}  // namespace

std::string DriverJob::output() const { return join(valuesOf(argv, "-o"), ""); }

const DriverJob* DriverPlan::linkOf(const DriverJob& frontEnd) const {
  const auto found = std::ranges::find_if(jobs, [&](const DriverJob& other) {
    return other.link && other.link->inputs.front() == frontEnd.output();
  });
  return found == jobs.end() ? nullptr : &*found;
}

Answer askBehindWrapper(const Session& session, const CompileRequest& request) {
  return askCompiler(session, request.arguments, TempDir(/*keep=*/false));
}

DriverPlan planOf(const Session& session, const CompileRequest& request, const TempDir& temp) {
  const Answer answer = askCompiler(session, request.arguments, temp);
  std::vector<Strings> jobs = jobsIn(answer.output);
  if (jobs.empty())
    throw Refusal(Reason::UnusualSteps, "{} lists no job", session.toolchain().compiler);
  // A wrapper may have added such a flag. Most of them leave no trace in the jobs.
  const Flags flags = clangFlagTable().parseCommandLine(answer.arguments);
  expectPlainCompile(flags);
  obeyJobsFlag(flags);
  if (request.identity != request.arguments)
    takeIdOfOtherCommand(jobs, askCompiler(session, request.identity, temp));
  expandWrapper(session, jobs, temp);

  DriverPlan plan{.arguments = flags.argv()};
  for (const std::string& line : split(answer.output, "\n"))
    if (!line.starts_with(" \"") && line.find("warning: ") != std::string::npos)
      plan.warnings += line + "\n";
  for (Strings& argv : jobs) {
    DriverJob& added = plan.jobs.emplace_back(DriverJob{std::move(argv)});
    if (isLldForAmd(added.argv)) {
      added.link = knownLink(added.argv);
    } else if (added.isFrontEnd()) {
      for (const char* flag : {"-record-command-line", "-dwarf-debug-flags"})
        for (const std::string& line : valuesOf(added.argv, flag))
          setValue(added.argv, flag, replaceAll(line, " -###", ""));
      // The driver saw no terminal. As one of its own flags, this would change the source's id.
      if (wantsColor(session, answer.arguments))
        added.argv.insert(added.argv.begin() + 2, "-fcolor-diagnostics");
    } else if (!runs(added.argv, {"clang-offload-", "llvm-offload-", "clang-linker-wrapper"})) {
      throw Refusal(Reason::UnusualSteps, "the compiler would run {}", added.argv.front());
    }
  }
  return plan;
}

}  // namespace fatlink::amdgpu
