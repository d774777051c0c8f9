#include "action/executor.h"

#include <algorithm>

#include "action/directory.h"
#include "support/files.h"

namespace fatlink {
namespace {

// A command that takes its directory and its variables along to another machine.
Strings asArguments(const Command& command) {
  Strings argv{"env", "-C", command.directory};
  Strings settings;
  for (const std::string& variable : command.environment) {
    if (variable.find('=') == std::string::npos)
      append(argv, {"-u", variable});
    else
      settings.push_back(variable);
  }
  // env would take a program whose path has an "=" for one more variable.
  if (command.argv.front().find('=') != std::string::npos) append(settings, {"nice", "-n0"});
  return argv + settings + command.argv;
}

bool namesOneOf(const Strings& prefix, const Strings& programs) {
  return std::ranges::any_of(
      prefix, [&](const std::string& word) { return contains(programs, fileName(word)); });
}

class LocalExecutor : public Executor {
 public:
  explicit LocalExecutor(ExecutorOptions options) : options_(std::move(options)) {}

  Sends sends() const override { return Sends::Nothing; }
  Result execute(const Action& action, Step& step) const override {
    return runBehind({}, action, step);
  }

 protected:
  // The prefix starts in the user's directory, where its own relative paths are right.
  Result runBehind(const Strings& prefix, const Action& action, Step& step) const {
    constexpr uint64_t kMostThreads = 8;  // The largest kernel soon decides the time.
    const bool takesThreads = !action.threadsFlag.empty() && prefix.empty();
    // Of all launchers, only these are known to run the tool here, and as a child.
    const bool isElsewhere = !prefix.empty() && !namesOneOf(prefix, {"ccache", "buildcache"});
    Result result;
    result.threads =
        step.awaitTurn(takesThreads ? std::min(action.kernels, kMostThreads) : 1, isElsewhere);
    const ActionDirectory directory(action, options_.keepTemps,
                                    action.hidesFullDisk && prefix.empty());
    for (const Strings& argv : {action.command.argv, action.then}) {
      if (argv.empty() || result.status != 0) break;
      Command command = directory.commandOf(argv);
      if (result.threads > 1)
        command.argv.push_back(action.threadsFlag + std::to_string(result.threads));
      if (!prefix.empty() && action.isSealed()) command = {asArguments(command)};
      command.argv = prefix + command.argv;
      if (options_.verbose) std::fprintf(stderr, "%s\n", spell(command).c_str());
      result.append(step.run(command));
    }
    directory.collect(result);
    return result;
  }

  const ExecutorOptions& options() const { return options_; }

 private:
  ExecutorOptions options_;
};

// Slurm's srun, or any other command that runs its arguments where the same files can be seen.
class PrefixExecutor : public LocalExecutor {
 public:
  using LocalExecutor::LocalExecutor;

  Sends sends() const override {
    return namesOneOf(options().prefix, {"ccache", "sccache", "buildcache", "distcc", "icecc"})
               ? Sends::WholeCompiles
               : Sends::Anything;
  }

  Result execute(const Action& action, Step& step) const override {
    const bool isSent = action.isHeavy && (!action.isSealed() || sends() == Sends::Anything);
    return runBehind(isSent ? options().prefix : Strings(), action, step);
  }
};

}  // namespace

std::shared_ptr<const Executor> makeExecutor(const ExecutorOptions& options) {
  if (options.prefix.empty()) return std::make_shared<LocalExecutor>(options);
  return std::make_shared<PrefixExecutor>(options);
}

}  // namespace fatlink
