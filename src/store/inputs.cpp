// A record has a line for each file: its status, its namesakes, the hash of its bytes or "-", and
// its path. Further lines have the same form. One that starts with "beside" says whether a path is
// a file, and one that starts with "anywhere" has a digest of the files that a name could find.
// Where the name could not be made out, one that starts with "tree" has a digest of all that any
// could. One that starts with "variable" has a digest of the value of a variable that the code
// reads.
#include "store/inputs.h"

#include <dirent.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <set>

#include "store/source_scan.h"
#include "store/store.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

int64_t nanosecondsOf(const timespec& time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; }

}  // namespace

// A rename changes a status time and no modification time, whereas a new entry changes both times
// of its directory. A file system that keeps whole seconds may have rounded a time down by two.
bool changedSince(const std::filesystem::path& path, int64_t time, std::set<std::string>& steady) {
  constexpr int64_t kCoarsestTick = 2'000'000'000;
  if (!path.has_relative_path() || !steady.insert(path).second) return false;
  struct stat status{};
  bool changed = lstat(path.c_str(), &status) != 0;
  const int64_t changedAt = nanosecondsOf(status.st_ctim);
  changed |= changedAt + (status.st_ctim.tv_nsec == 0 ? kCoarsestTick : 0) > time &&
             changedAt <= nanosecondsNow() &&
             (!S_ISDIR(status.st_mode) || changedAt != nanosecondsOf(status.st_mtim));
  changed = changed || changedSince(path.parent_path(), time, steady) ||
            (S_ISLNK(status.st_mode) &&
             changedSince(path.parent_path() / read_symlink(path), time, steady));
  if (changed) steady.erase(path);
  return changed;
}

int64_t nanosecondsNow() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string modificationOf(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) != 0 ? "" : format("{}-{}", status.st_mtime, status.st_size);
}

// Unlike the modification time, the status time cannot be set back.
std::string statusOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  return format("{}-{}-{}", nanosecondsOf(status.st_ctim), status.st_size, status.st_ino);
}

IncludePath::IncludePath(const Toolchain& toolchain, const Flags& flags, const Strings& sources)
    : macros_(flags.values(Role::Macro)), date_(toolchain.variable("SOURCE_DATE_EPOCH")) {
  std::set<std::string> searched(toolchain.includePath.begin(), toolchain.includePath.end());
  for (const Flag& flag : flags.only({Role::IncludeDirectory, Role::SystemIncludeDirectory}))
    searched.insert(flag.value);
  for (const std::string& list : flags.values(Role::HostList))
    for (const std::string& directory : valuesAfter(split(list, ", "), "-I"))
      searched.insert(directory);
  for (const std::string& source : sources) searched.insert(directoryOf(source));
  searched_ = {searched.begin(), searched.end()};
  for (const std::string& directory : searched)
    if (const std::unique_ptr<DIR, int (*)(DIR*)> entries{opendir(directory.c_str()), closedir})
      while (const dirent* entry = readdir(entries.get()))
        if (entry->d_name[0] != '.') directories_.emplace(entry->d_name, directory);
}

std::string IncludePath::shadowingCandidates(const std::string& path) const {
  std::string namesakes;
  for (std::string_view tail = path;; tail.remove_prefix(tail.find('/') + 1)) {
    const auto [first, last] = directories_.equal_range(tail.substr(0, tail.find('/')));
    for (auto holder = first; holder != last; ++holder)
      if (const std::string other = format("{}/{}", holder->second, tail);
          other != path && isFile(other))
        namesakes += other + '\0';
    if (tail.find('/') == std::string_view::npos) break;
  }
  return hashOfBytes(namesakes).substr(0, 8);
}

std::string IncludePath::holdersOf(const std::string& name) const {
  std::string holders;
  for (const std::string& directory : searched_)
    if (isFile(format("{}/{}", directory, name))) holders += directory + '\0';
  return hashOfBytes(holders).substr(0, 8);
}

// What builds write is left out, since a build directory may lie in one of these.
std::string IncludePath::treeDigest(const std::string& asker) const {
  namespace fs = std::filesystem;
  std::set<std::string> files;
  for (const std::string& directory : searched_ + Strings{asker}) {
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(directory, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with('.') || entry->path() == storeDirectory())
        entry.disable_recursion_pending();
      else if (!contains({".o", ".d", ".a", ".so", ".elf", ".fatbin", ".inputs", ".arguments"},
                         entry->path().extension().string()))
        files.insert(entry->path());
    }
  }
  return hashOf({files.begin(), files.end()});
}

std::string recordInputs(const Strings& files, int64_t startedAt, const IncludePath& includePath,
                         Compare compare) {
  std::set<std::string> steady;
  std::string record;
  for (const std::string& file : files) {
    const bool hashed = compare == Compare::Contents && isFile(file);
    const std::string line =
        format("{} {} {} {}\n", statusOf(file), includePath.shadowingCandidates(file),
               hashed ? hashOfBytes(MappedFile(file).bytes()) : "-", file);
    record += changedSince(file, startedAt, steady) ? format("stale - - {}\n", file) : line;
  }
  const Lookups lookups = lookupsOf(files, includePath.macros());
  for (const std::string& path : lookups.paths)
    record += isFile(path) && changedSince(path, startedAt, steady)
                  ? format("stale - - {}\n", path)
                  : format("beside {} - {}\n", isFile(path), path);
  for (const std::string& name : lookups.names)
    record += format("anywhere {} - {}\n", includePath.holdersOf(name), name);
  for (const std::string& directory : lookups.askersOfAnyName)
    record += format("tree {} - {}\n", includePath.treeDigest(directory), directory);
  if (lookups.readsClock) record += format("date {} - -\n", hashOfBytes(includePath.date()));
  // Nothing lists the files that the assembler reads. A precompiled header holds only the text.
  return lookups.includesInAssembly && compare == Compare::Status ? record + "stale - - /\n"
                                                                  : record;
}

std::optional<Strings> InputChecker::unchanged(std::string_view record) {
  Strings files;
  for (const std::string& line : split(record, "\n")) {
    llvm::SmallVector<llvm::StringRef, 4> fields;
    llvm::StringRef(line).split(fields, ' ', 3);
    if (fields.size() != 4) return std::nullopt;
    if (fields[0] == "date") {
      if (fields[1] != hashOfBytes(includePath_.date())) return std::nullopt;
      continue;
    }
    if (llvm::is_contained({"beside", "anywhere", "tree"}, fields[0])) {
      const std::string name = fields[3].str();
      const auto [answer, isNew] = answers_.try_emplace(fields[0].str() + name);
      if (isNew)
        answer->second = fields[0] == "beside" ? format("{}", isFile(name))
                         : fields[0] == "tree" ? includePath_.treeDigest(name)
                                               : includePath_.holdersOf(name);
      if (fields[1] != answer->second) return std::nullopt;
      continue;
    }
    const std::string& file = files.emplace_back(fields[3]);
    const auto [entry, isNew] = seen_.try_emplace(file);
    if (isNew) entry->second = {statusOf(file), includePath_.shadowingCandidates(file)};
    const auto& [status, namesakes] = entry->second;
    if (status.empty() || fields[1] != namesakes) return std::nullopt;
    if (fields[0] != status &&
        (fields[2] == "-" || fields[2] != hashOfBytes(MappedFile(file).bytes())))
      return std::nullopt;
  }
  return files;
}

}  // namespace fatlink
