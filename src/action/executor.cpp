#include "action/executor.h"

#include <sys/resource.h>

#include <filesystem>
#include <map>

#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

namespace fs = std::filesystem;

// A sealed action's own directory. That of any other is the user's.
class ActionDirectory {
 public:
  // A tool that hides a full disk may leave a file with a hole and a sound end, which no check of
  // its form need notice. With `guardsOutputs` it writes to memory instead, through links.
  // Its inputs are then there too, since they are copies and would double the temporary space.
  ActionDirectory(const Action& action, bool keep, bool guardsOutputs) : action_(action) {
    if (!action.isSealed()) return;
    root_ = own_.emplace(keep).file("");
    if (guardsOutputs)
      for (const std::string& name : action.outputs)
        makeSymlink(memory_[name].path(), root_ + name);
    for (const Input& input : action.inputs) {
      if (guardsOutputs && !keep) makeSymlink(memory_[input.name].path(), root_ + input.name);
      writeFile(root_ + input.name, input.contents);
    }
  }

  Command commandOf(const Strings& argv) const {
    Command command{argv + action_.toolPaths.argv,
                    action_.toolPaths.environment + action_.command.environment,
                    action_.command.directory};
    if (!own_) return command;
    for (std::string& argument : command.argv) {
      const bool isLikeOption = startsWithAny(
          argument, {format("{}-", kActionDirectory), format("{}@", kActionDirectory)});
      argument = replaceAll(argument, kActionDirectory,
                            !command.directory.empty() ? root_
                            : isLikeOption             ? "./"
                                                       : "");
    }
    if (command.directory.empty()) command.directory = own_->path();
    // A tool that is ended leaves its temporary files.
    command.environment.insert(command.environment.begin(), "TMPDIR=" + own_->path());
    return command;
  }

  void collect(Result& result) const {
    if (own_) result.output = replaceAll(result.output, root_, "");
    if (result.status != 0) return;
    const std::chrono::duration<double> whole = fs::file_time_type::clock::now() - start_;
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    for (const std::string& name : action_.outputs) {
      const std::string path = root_ + name;
      const bool exists = isFile(path);
      if (result.outputs.emplace_back(exists ? readFile(path) : "").size() >= limit.rlim_cur)
        fail("cannot write {}: it reaches the limit on a file's size", name);
      result.writtenAt.push_back(exists ? (fs::last_write_time(path) - start_) / whole : 1);
    }
  }

 private:
  const Action& action_;
  std::optional<TempDir> own_;
  std::string root_;
  std::map<std::string, MemoryFile> memory_;
  fs::file_time_type start_ = fs::file_time_type::clock::now();
};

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
