#include "support/source_stamps.h"

#include <dirent.h>
#include <sys/stat.h>

#include <memory>
#include <set>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace fatlink {
namespace {

std::set<std::string> searchedFolders(const Strings& sources, const Strings& flags) {
  static const Strings kFlags = split(
      "-I -isystem -iquote -idirafter --include-directory --include-path --system-include", " ");
  std::set<std::string> folders;
  for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"})
    for (const std::string& folder : split(environmentVariable(variable), ":"))
      folders.insert(folder);
  for (const std::string& source : sources) folders.insert(directoryOf(source));
  for (size_t i = 0; i < flags.size(); ++i) {
    for (const std::string& name : kFlags) {
      if (!flags[i].starts_with(name)) continue;
      const std::string joined = flags[i].substr(name.size());
      if (joined.empty() && i + 1 < flags.size()) folders.insert(flags[i + 1]);
      folders.insert(joined.substr(joined.starts_with('=') ? 1 : 0));
    }
  }
  return folders;
}

}  // namespace

SourceStamps::SourceStamps(const Strings& sources, const Strings& flags) {
  for (const std::string& folder : searchedFolders(sources, flags))
    if (const std::unique_ptr<DIR, int (*)(DIR*)> entries{opendir(folder.c_str()), closedir})
      while (const dirent* entry = readdir(entries.get()))
        foldersHolding_.emplace(entry->d_name, folder);
}

// An #include may have named the file by any tail of its path.
std::string SourceStamps::operator()(const std::string& path) const {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  Strings namesakes;
  for (std::string_view tail = path;; tail.remove_prefix(tail.find('/') + 1)) {
    const auto [first, last] = foldersHolding_.equal_range(tail.substr(0, tail.find('/')));
    for (auto holder = first; holder != last; ++holder)
      if (std::string other = format("{}/{}", holder->second, tail); isFile(other))
        namesakes.push_back(std::move(other));
    if (tail.find('/') == std::string_view::npos) break;
  }
  return format("{}.{}-{}-{}-{:.8}", status.st_ctim.tv_sec, status.st_ctim.tv_nsec, status.st_size,
                status.st_ino, hashOf(namesakes));
}

}  // namespace fatlink
