#include "verify/command.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "inspect/terminal.h"
#include "launcher/launcher.h"
#include "store/store.h"
#include "support/error.h"
#include "support/installation.h"
#include "verify/differences.h"
#include "verify/trial.h"

namespace fatlink {
namespace {

Subject messages() { return {"", Subject::Behaviour, "messages"}; }

std::string countsOf(const Facts& facts) {
  const auto count = [&](Subject::Kind kind, bool onHost) {
    return std::ranges::count_if(facts.subjects, [&](const auto& entry) {
      return entry.first.kind == kind && (entry.first.place == kHostPlace) == onHost;
    });
  };
  return format("{}, {}, {} and {}", counted(count(Subject::Kernel, false), "kernel"),
                counted(count(Subject::Function, false), "device function"),
                counted(count(Subject::Variable, false), "device variable"),
                counted(count(Subject::Function, true), "host function"));
}

// The first line in which two commands' messages differ, from each of them.
Strings firstLinesThatDiffer(const std::string& stock, const std::string& ours) {
  const Strings first = split(stock, "\n");
  const Strings second = split(ours, "\n");
  const auto [left, right] = std::ranges::mismatch(first, second);
  return {"  the compiler says: " + (left == first.end() ? "nothing more" : *left),
          "  fatlink says: " + (right == second.end() ? "nothing more" : *right)};
}

// Compares fatlink's result with the reference's, which is the compiler's own or one without the
// cache.
class Check {
 public:
  Check(const Invocation& call, bool isOwn) : call_(call), isOwn_(isOwn), trials_(call, isOwn) {}

  Finding run() {
    reference_ = runReference();
    const Outcome stock = trials_.lastOutcome();
    const Facts ours = runFatlink({});
    const std::string ourMessages = trials_.lastOutcome().output;
    const std::string reason = reasonToPassThrough();
    const std::vector<Difference> differences = differencesFrom(ours);
    if (!differences.empty()) return explain(differences, stock.output, ourMessages);

    if (stock.status != 0)
      return {Finding::BothFail, format("with status {}", stock.status), split(stock.output, "\n")};
    if (const auto output = ours.subjects.find({"", Subject::Behaviour, "output"});
        output != ours.subjects.end() && output->second.contains("damage"))
      fail("cannot compare the results: {}", *output->second.at("damage").begin());
    if (!reason.empty()) return {Finding::PassedThrough, reason, notes_};
    return {Finding::Alike, countsOf(ours), notes_};
  }

 private:
  Facts runReference() {
    if (!isOwn_) return trials_.run({call_.compiler}, {});
    return runFatlink({"FATLINK_RECOMPILE=1", "FATLINK_READONLY=1"});
  }

  Facts runFatlink(const Strings& environment) {
    return trials_.run(
        isOwn_ ? Strings{executablePath()} : Strings{executablePath(), call_.compiler},
        Strings{kInsideFatlink, format("{}={}", kVerifying, trials_.directory()),
                "FATLINK_LOG=" + trials_.file("log")} +
            environment);
  }

  std::string reasonToPassThrough() const {
    const std::string log = trials_.file("log");
    return isOwn_ || !isFile(log) ? "" : reasonInLog(readFile(log), call_.compiler);
  }

  // A second run of the reference shows what it does not repeat. Either run's result is right, and
  // code that fatlink cannot read may hold a temporary name anywhere.
  std::vector<Difference> differencesFrom(const Facts& ours) {
    std::vector<Difference> differences = differencesBetween(reference_, ours);
    if (differences.empty()) return {};
    if (!again_) again_ = runReference();
    const auto aspectsIn = [](const Facts& facts, const Subject& subject) {
      return facts.subjects.contains(subject) ? facts.subjects.at(subject) : Aspects();
    };
    std::erase_if(differences, [&](Difference& difference) {
      const Subject& subject = difference.subject;
      const Aspects second = aspectsIn(*again_, subject);
      if (second == aspectsIn(reference_, subject)) return false;
      if (second == aspectsIn(ours, subject)) return true;
      if ((subject.kind == Subject::Opaque || subject.kind == Subject::Section ||
           subject == messages()) &&
          difference.kind == Difference::Changed) {
        notes_.push_back(format("not compared, since no two compiles agree: {}", subject.symbol));
        return true;
      }
      difference.aspects.emplace_back("as it does between two compiles without fatlink");
      return false;
    });
    return differences;
  }

  Finding explain(const std::vector<Difference>& differences, const std::string& stockMessages,
                  const std::string& ourMessages) {
    Finding finding{Finding::Different, counted(differences.size(), "difference")};
    for (const Difference& difference : differences) {
      finding.details.push_back(describeDifference(
          difference, isOwn_ ? "the result without the cache" : "the compiler's result",
          "fatlink's result"));
      if (difference.subject == messages())
        append(finding.details, firstLinesThatDiffer(stockMessages, ourMessages));
    }
    // The entries go first, because the next run would add to their list.
    const size_t dropped = Store(storeDirectory()).drop(trials_.file("entries"));
    if (dropped != 0 && differencesFrom(runFatlink({"FATLINK_RECOMPILE=1"})).empty())
      finding.details.push_back(
          format("the cache was at fault: fatlink dropped the entries that it took ({}), and then "
                 "gave the right result; build this output again",
                 dropped));
    else
      finding.details.emplace_back("the cache was not at fault");
    return finding;
  }

  const Invocation& call_;
  bool isOwn_;
  Trials trials_;
  Facts reference_;
  std::optional<Facts> again_;
  Strings notes_;
};

// fatlink's own commands spell their outputs as clang does.
Finding verifyOwnCommand(const Strings& argv) {
  Invocation call{argv.front(), vendors().front(), {argv.begin() + 1, argv.end()}};
  call.flags = clangFlagTable().parse(call.arguments);
  return Check(call, /*isOwn=*/true).run();
}

Finding notRun(const std::string& reason) {
  return {Finding::PassedThrough, reason, {"nothing was run"}};
}

Finding verifyInvocation(const Invocation& call) {
  std::optional<Check> check;
  try {
    check.emplace(call, /*isOwn=*/false);
  } catch (const Error& reason) {
    return notRun(reason.what());
  }
  return check->run();
}

}  // namespace

bool isOwnCommand(const Strings& argv) {
  return argv.size() > 1 && fileName(argv[0]) == "fatlink" &&
         contains({"build", "compile", "host", "object", "link", "cmake-step"}, argv[1]);
}

Strings withoutLaunchers(Strings argv) {
  while (argv.size() > 1 && !isOwnCommand(argv) &&
         contains({"fatlink", "ccache", "sccache"}, fileName(argv.front())))
    argv.erase(argv.begin());
  return argv;
}

Finding verifyCommandLine(const Strings& given) {
  const Strings argv = withoutLaunchers(given);
  if (isOwnCommand(argv)) return verifyOwnCommand(argv);
  if (!findProgram(argv.front())) fail("cannot find the compiler {}", argv.front());
  Invocation call;
  try {
    call = parseInvocation(argv);
  } catch (const Error& reason) {
    return notRun(reason.what());
  }
  for (const std::string& input : call.flags.values(Role::Input))
    if (!isFile(input)) fail("cannot read {}: there is no such file", input);
  if (!call.flags.has(Role::Input) && !call.flags.has(Role::Library) &&
      !call.flags.has(Role::LinkerList))
    fail("the command names no input");
  // Such a flag may write anywhere, and the launcher then does nothing but run the compiler.
  for (const Flag& flag : call.flags.only({Role::OtherAction, Role::Unsupported}))
    return notRun(flag.argv.front() + " is for the compiler alone");
  if (call.links() || call.flags.values(Role::Input).size() == 1) return verifyInvocation(call);

  Finding all{Finding::Alike, counted(call.flags.values(Role::Input).size(), "source")};
  for (size_t index = 0; index < call.flags.size(); ++index) {
    if (call.flags[index].role() != Role::Input) continue;
    const Finding one = verifyInvocation(
        parseInvocation(Strings{call.compiler} + flagsToCompile(call, index).argv()));
    all.kind = std::max(all.kind, one.kind);
    all.details.push_back(call.flags[index].value);
    for (const std::string& line : split(formatFinding(one), "\n"))
      all.details.push_back("  " + line);
  }
  return all;
}

std::string formatFinding(const Finding& finding) {
  std::string text = format("{}: {}\n", Finding::kHeadings.at(finding.kind), finding.summary);
  for (const std::string& line : finding.details) text += format("  {}\n", line);
  return text;
}

}  // namespace fatlink
