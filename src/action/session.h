// What the user asked of every step of one command, and the way that steps run their actions.
#pragma once

#include <cstdint>
#include <future>

#include "action/cache.h"
#include "action/executor.h"
#include "core/toolchain.h"
#include "support/wrappers.h"

namespace fatlink {

struct Session {
  // Deferred, so that a step which runs no tool needs no compiler.
  std::shared_future<Toolchain> resolution;
  std::shared_ptr<ActionCache> cache;
  std::shared_ptr<const Executor> executor = makeExecutor({});
  std::string workDir;  // For what compiles of one library share. Empty if there is none.
  StepLabel label;      // The subject and the target of steps that name none.
  int64_t startedAt = nanosecondsNow();
  bool dryRun = false;
  bool verbose = false;
  bool keepTemps = false;
  bool color = false;       // Ask the compiler for colour although its output is captured.
  bool warnsOfCode = true;  // False with -w.

  const Toolchain& toolchain() const { return resolution.get(); }
  Session about(std::string subject, std::string target = "") const;
  Tally& tally() const { return cache->tally(); }

  // Why no step of this command may use the cache, if there is a reason.
  static std::optional<Refusal> refusal();
  // The same for a step that would have to be taken apart, which a compiler cache cannot follow.
  std::optional<Refusal> refusalToSplit() const;

  // A build hands its toolchain to its steps as a hint, so that they need not resolve it. This
  // returns its id.
  std::string saveToolchain() const;
  static std::optional<Toolchain> loadToolchain(ActionCache& cache, const std::string& id);

  // Whether steps are to go to a farm (action/farm.h). A launcher has the first claim on them.
  bool hasFarm() const;
  // How the steps of one source are started.
  Fanning fanning() const { return hasFarm() ? Fanning::AllAtOnce : Fanning::OnFreeSlots; }
  StepLabel labelOf(const Action& action) const;

  // Has the farm or else the executor run it, with no look at the cache. A dry run only prints it.
  Result execute(const Action& action) const;
  // The executor's part of that in two, for a caller that has more to repeat than the tool.
  Step stepFor(const Action& action) const;
  Result attempt(Action action, Step& step) const;

  // With -v, these two print the command that need not run.
  void noteSpared(Strings argv) const;
  std::optional<Result> find(const Action& action) const;

  // The cache's result, or else a new one, which is kept if it succeeds. `make` takes the place of
  // execute(), to check what the tool wrote or to find a shorter way.
  Result run(const Action& action, const std::function<Result()>& make = {}) const;

  // Runs a tool on the user's files, and prints its messages. A failure throws; `task` completes
  // "cannot ...".
  void runTool(const Command& command, const std::string& task) const;

  // Asks the toolchain a question, even in a dry run. The answer of one that succeeds is kept.
  Outcome ask(const Command& probe) const;
};

// Obeys the last flag among these that limits the compiler's parallel work.
void obeyJobsFlag(const Flags& flags);

// Throws a refusal unless running the jobs of this answer with the toolchain's environment does all
// that the compiler's own command would.
void expectPlainWrapper(const Toolchain& toolchain, const Answer& answer);

// Throws a refusal if one of the flags asks for more than an object.
void expectPlainCompile(const Flags& flags);

}  // namespace fatlink
