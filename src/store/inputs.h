// Records of the files that a step read, which tell later whether its result still holds.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "core/toolchain.h"

namespace fatlink {

// Nanoseconds on the clock of file times.
int64_t nanosecondsNow();

// Changes whenever the file is written or replaced; empty if there is no such file.
std::string statusOf(const std::string& path);

// The file's size and the second of its last change, which is what line tables record of it.
std::string modificationOf(const std::string& path);

// Whether the file, or a symlink or directory on the way to it, is gone or was replaced after
// `time`. `steady` holds the paths that have passed.
bool changedSince(const std::filesystem::path& path, int64_t time, std::set<std::string>& steady);

// Where an #include looks. A file's record goes stale when a namesake appears in one of these.
class IncludePath {
 public:
  IncludePath() = default;
  IncludePath(const Toolchain& toolchain, const Flags& flags, const Strings& sources);

  // A digest of the files that an #include of some tail of `path` could find.
  std::string shadowingCandidates(const std::string& path) const;
  // A digest of the files that an #include of just this name could find.
  std::string holdersOf(const std::string& name) const;
  // A digest of the names of all files in these directories, in `asker`, and below them.
  std::string treeDigest(const std::string& asker) const;
  // The values of the -D flags, since a macro may name a file.
  const Strings& macros() const { return macros_; }
  // SOURCE_DATE_EPOCH as the preprocessor gets it, which a wrapper may have set.
  const std::string& date() const { return date_; }

 private:
  std::multimap<std::string, std::string, std::less<>> directories_;  // By the name of an entry.
  Strings searched_;
  Strings macros_;
  std::string date_;
};

// A file counts as unchanged if its status is the same, or with Contents if its bytes are.
enum class Compare : bool { Status, Contents };

// Describes the files as they are now, and the places where their text makes the preprocessor look.
// One that changed after `startedAt`, or whose path leads
// elsewhere since then, may have been read before the change, and is recorded as already stale.
std::string recordInputs(const Strings& files, int64_t startedAt, const IncludePath& includePath,
                         Compare compare);

// Checks any number of records, and looks at each file once. Not for several threads at once.
class InputChecker {
 public:
  explicit InputChecker(const IncludePath& includePath) : includePath_(includePath) {}

  // The files of the record, if none of them has changed.
  std::optional<Strings> unchanged(std::string_view record);

 private:
  const IncludePath& includePath_;
  std::unordered_map<std::string, std::pair<std::string, std::string>> seen_;
  std::unordered_map<std::string, std::string> answers_;
};

}  // namespace fatlink
