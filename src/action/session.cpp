#include "action/session.h"

#include <llvm/ADT/StringExtras.h>

#include "action/farm.h"
#include "support/argv.h"

namespace fatlink {

Session Session::about(std::string subject, std::string target) const {
  Session copy = *this;
  copy.label = {.target = std::move(target), .subject = std::move(subject)};
  return copy;
}

std::optional<Refusal> Session::refusal() {
  if (!isSwitchedOn(kDisable)) return std::nullopt;
  return Refusal(Reason::Disabled, "{} is set", kDisable);
}

std::optional<Refusal> Session::refusalToSplit() const {
  if (executor->sends() != Executor::Sends::WholeCompiles) return refusal();
  return Refusal(Reason::OtherLauncher, "its launcher takes only whole compiles");
}

std::string Session::saveToolchain() const {
  std::string id = hashOf(toolchain().fields());
  cache->setHint(Hint::Toolchain, {id}, toolchain().fields());
  return id;
}

std::optional<Toolchain> Session::loadToolchain(ActionCache& cache, const std::string& id) {
  const std::optional<Strings> fields =
      id.empty() ? std::nullopt : cache.hint(Hint::Toolchain, {id});
  return fields && hashOf(*fields) == id ? std::optional(Toolchain::ofFields(*fields))
                                         : std::nullopt;
}

bool Session::hasFarm() const {
  return isFarmSet() && !dryRun && !refusal() && executor->sends() == Executor::Sends::Nothing;
}

StepLabel Session::labelOf(const Action& action) const {
  StepLabel own = action.label;
  if (own.name.empty()) own.name = fileName(action.command.argv.front());
  if (own.target.empty()) own.target = label.target;
  own.subject = label.subject;
  return own;
}

Step Session::stepFor(const Action& action) const {
  return dryRun ? Step(labelOf(action)) : cache->step(labelOf(action));
}

Result Session::execute(const Action& action) const {
  if (hasFarm() && isWorthSending(action))
    if (std::optional<Result> result = runOnFarm(*this, action)) return std::move(*result);
  Step step = stepFor(action);
  return step.complete([&] { return attempt(action, step); });
}

Result Session::attempt(Action action, Step& step) const {
  if (dryRun) {
    std::puts(spell(action.command).c_str());
    return {};
  }
  action.toolPaths.environment =
      toolchain().asTool({action.command.argv, action.toolPaths.environment}).environment;
  // The cache may be deleted at any moment, and fatlink's plugin with it.
  action = cache->withDeletedToolsReachable(std::move(action));
  Result result = executor->execute(action, step);
  if (result.status == 0) return result;
  const Action again = cache->withDeletedToolsReachable(action);
  const bool isSame =
      again.command.argv == action.command.argv && again.toolPaths.argv == action.toolPaths.argv;
  return isSame ? result : executor->execute(again, step);
}

void Session::noteSpared(Strings argv) const {
  if (!verbose) return;
  argv.front() = fileName(argv.front());
  std::fprintf(stderr, "# from the cache: %s\n",
               replaceAll(spell({argv}), kActionDirectory, "").c_str());
}

std::optional<Result> Session::find(const Action& action) const {
  std::optional<Result> result = cache->find(action);
  if (result) noteSpared(action.command.argv);
  return result;
}

Result Session::run(const Action& action, const std::function<Result()>& make) const {
  if (std::optional<Result> result = find(action)) return std::move(*result);
  Result result = make ? make() : execute(action);
  if (result.status != 0) return result;
  if (!result.outputs.empty() && std::ranges::all_of(result.outputs, &std::string::empty))
    throw Refusal(Reason::ToolFailed, "{} wrote nothing", result.tool);
  if (result.isReused)
    cache->put(action, result);
  else
    cache->keep(action, result);
  return result;
}

void Session::runTool(const Command& command, const std::string& task) const {
  const Outcome outcome = execute({command});
  expectSuccess(outcome, task);
  std::fputs(outcome.output.c_str(), stderr);
}

Outcome Session::ask(const Command& probe) const {
  const Action action{.command = probe,
                      .tool = hashOf({toolchain().fingerprint, probe.argv.front()}),
                      .cutOff = CutOff::Probe};
  if (const std::optional<Result> answer = cache->peek(action)) return *answer;
  // An interrupted compiler may leave files behind.
  const TempDir temp(/*keep=*/false);
  Outcome answer = cache->inTurn([&] {
    return fatlink::execute(
        {probe.argv, Strings{"TMPDIR=" + temp.path()} + probe.environment, probe.directory},
        Output::Capture);
  });
  if (answer.status == 0) cache->put(action, {answer});
  return answer;
}

// clang also takes the word "jobserver", which is what fatlink follows anyway.
void obeyJobsFlag(const Flags& flags) {
  unsigned most = 0;
  llvm::to_integer(flags.value(Role::Jobs), most, 10);
  if (flags.has(Role::Jobs)) limitSlotsOfCommand(most);
}

void expectPlainWrapper(const Toolchain& toolchain, const Answer& answer) {
  const std::string& compiler = toolchain.compiler;
  if (answer.status != 0)
    throw Refusal(Reason::CompilerRefuses, "{} refuses the command", compiler);
  if (!answer.isWhole)
    throw Refusal(Reason::Wrapper,
                  "{} is a wrapper that does not end by running the compiler with exec", compiler);
  if (answer.environment != toolchain.environment)
    throw Refusal(Reason::Wrapper, "{} is a wrapper whose environment depends on the command",
                  compiler);
}

void expectPlainCompile(const Flags& flags) {
  for (const Flag& flag : flags.only({Role::OtherAction, Role::Unsupported, Role::SideFile}))
    throw Refusal(flag.role() == Role::SideFile ? Reason::SideFile : Reason::OtherAction,
                  "{} is for the compiler alone", flag.argv.front());
}

}  // namespace fatlink
