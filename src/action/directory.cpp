#include "action/directory.h"

#include <sys/resource.h>

#include "support/argv.h"
#include "support/error.h"

namespace fatlink {

namespace fs = std::filesystem;

ActionDirectory::ActionDirectory(const Action& action, bool keep, bool guardsOutputs)
    : action_(action) {
  if (!action.isSealed()) return;
  root_ = own_.emplace(keep).file("");
  if (guardsOutputs)
    for (const std::string& name : action.outputs) makeSymlink(memory_[name].path(), root_ + name);
  for (const Input& input : action.inputs) {
    if (guardsOutputs && !keep) makeSymlink(memory_[input.name].path(), root_ + input.name);
    writeFile(root_ + input.name, input.contents);
  }
}

Command ActionDirectory::commandOf(const Strings& argv) const {
  Command command{argv + action_.toolPaths.argv,
                  action_.toolPaths.environment + action_.command.environment,
                  action_.command.directory};
  if (!own_) return command;
  for (std::string& argument : command.argv) {
    const bool isLikeOption =
        startsWithAny(argument, {format("{}-", kActionDirectory), format("{}@", kActionDirectory)});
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

void ActionDirectory::collect(Result& result) const {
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

}  // namespace fatlink
