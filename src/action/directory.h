// A sealed action's own directory. That of any other is the user's.
#pragma once

#include <filesystem>
#include <map>

#include "action/action.h"

namespace fatlink {

class ActionDirectory {
 public:
  // A tool that hides a full disk may leave a file with a hole and a sound end, which no check of
  // its form need notice. With `guardsOutputs` it writes to memory instead, through links.
  // Its inputs are then there too, since they are copies and would double the temporary space.
  ActionDirectory(const Action& action, bool keep, bool guardsOutputs);

  // `argv` is one of the action's two commands.
  Command commandOf(const Strings& argv) const;
  // Adds the outputs to the outcome of those commands.
  void collect(Result& result) const;

 private:
  const Action& action_;
  std::optional<TempDir> own_;
  std::string root_;
  std::map<std::string, MemoryFile> memory_;
  std::filesystem::file_time_type start_ = std::filesystem::file_time_type::clock::now();
};

}  // namespace fatlink
