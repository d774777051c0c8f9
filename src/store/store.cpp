// Under `entries` and `hints`, each file is named by a hash. An entry is named by its key, and
// holds a checksum and then its parts, each after its size. A stored file is named by its own
// bytes, and an entry points to it. A file's access time says when it was last used.
#include "store/store.h"

#include <fcntl.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "support/argv.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

constexpr size_t kHashSize = 32;

// Many file systems do not update access times by themselves. The modification time is fixed
// because ccache identifies a plugin by it, and clang the header that another is chained onto.
void markUsed(const std::string& path) {
  const timespec times[] = {{0, UTIME_NOW}, {1'000'000'000, 0}};
  // Only a file's owner may set a time other than the present.
  if (utimensat(AT_FDCWD, path.c_str(), times, 0) != 0)
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

// Another process may remove the file at any moment.
Bytes bytesIfPresent(const std::string& path) {
  try {
    if (isFile(path)) return MappedFile(path).bytes();
  } catch (const Error&) {
    stopIfInterrupted();
  }
  return {};
}

std::string entryOf(const std::string& key, const Strings& parts) {
  std::string body = key + ":";
  for (const std::string& part : parts) body.append(std::to_string(part.size()) + ":").append(part);
  return hashOfBytes(body) + body;
}

bool isDeleted(int file) {
  struct stat status{};
  return fstat(file, &status) != 0 || status.st_nlink == 0;
}

// A directory that is gone again by the time of the question has been deleted, which is no harm.
bool canWriteIn(const std::string& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  return !error && (access(directory.c_str(), W_OK) == 0 || errno == ENOENT);
}

}  // namespace

std::string storeDirectory() {
  std::string path = environmentVariable("FATLINK_CACHE_DIR");
  if (llvm::SmallString<256> base; path.empty() && llvm::sys::path::cache_directory(base))
    path = std::string(base) + "/fatlink";
  return absolutePath(path);
}

Store::Store(std::string directory, std::string workDir)
    : directory_(std::move(directory)), workDir_(std::move(workDir)) {}

Store::~Store() {
  try {
    flush();
  } catch (const std::exception&) {
    counts_.clear();  // Counts are worth no message, least of all beside the compiler's own.
  }
  for (const auto& entry : pinned_) close(entry.second.first);
  if (replaced_) setenv("FATLINK_CACHE_DIR", replaced_->c_str(), /*replace=*/1);
}

void Store::open() {
  std::call_once(opened_, [this] {
    if (isSwitchedOn(kReadOnly) || canWriteIn(directory_)) return;
    warn(
        "cannot write to the cache in {}, so nothing is kept for other builds\n"
        "  set FATLINK_CACHE_DIR to a writable directory",
        directory_);
    replaced_ = directory_;
    directory_ = !workDir_.empty() && canWriteIn(workDir_ + "/cache")
                     ? absolutePath(workDir_ + "/cache")
                     : substitute_.emplace(/*keep=*/false).path();
    setenv("FATLINK_CACHE_DIR", directory_.c_str(), /*replace=*/1);  // For a build's steps.
  });
}

std::string Store::pathOf(Shelf shelf, const std::string& key) const {
  return format("{}/{}/{:.2}/{}", directory_, shelf == Shelf::Hints ? "hints" : "entries", key,
                key);
}

std::optional<Strings> Store::find(Shelf shelf, const std::string& key) {
  if (isSwitchedOn(kRecompile) || isSwitchedOn(kDisable)) return std::nullopt;
  std::optional<Strings> parts = read(shelf, key);
  if (const std::string check = environmentVariable(kVerifying); parts && !check.empty())
    std::ofstream(check + "/entries", std::ios::app) << key + "\n";
  return parts;
}

size_t Store::drop(const std::string& list) const {
  size_t count = 0;
  for (const std::string& key : split(bytesIfPresent(list), "\n"))
    count += unlink(pathOf(Shelf::Results, key).c_str()) == 0 ? 1 : 0;
  return count;
}

std::optional<Strings> Store::read(Shelf shelf, const std::string& key) {
  open();
  const Bytes bytes = bytesIfPresent(pathOf(shelf, key));
  llvm::StringRef rest = bytes;
  if (!rest.consume_front(hashOfBytes(rest.substr(kHashSize))) || !rest.consume_front(key + ":"))
    return std::nullopt;
  Strings parts;
  for (size_t size = 0; !rest.consumeInteger(10, size); rest = rest.substr(size + 1))
    parts.push_back(rest.substr(1, size).str());
  markUsed(pathOf(shelf, key));
  return parts;
}

bool Store::put(Shelf shelf, const std::string& key, const Strings& parts) {
  if (isSwitchedOn(kDisable)) return false;
  open();
  return write(pathOf(shelf, key), entryOf(key, parts)) && !replaced_;
}

bool Store::write(const std::string& path, std::string_view bytes) {
  if (isSwitchedOn(kReadOnly)) return false;
  try {
    makeDirectories(directoryOf(path));
    updateFile(path, bytes);
  } catch (const Error& error) {
    stopIfInterrupted();
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(warned_, true)) warn("going on without the cache: {}", error.what());
    return false;
  }
  markUsed(path);
  count("bytes", bytes.size());
  return true;
}

// Eviction skips a file that has a shared lock.
bool Store::pin(const std::string& path, bool isTool) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  flock(file, LOCK_SH);
  const std::scoped_lock lock(mutex_);
  if (!pinned_.try_emplace(path, file, isTool).second) close(file);
  return true;
}

Strings Store::withDeletedToolsReachable(Strings argv) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, pinned] : pinned_)
    if (const auto [file, isTool] = pinned; isTool && isDeleted(file))
      for (std::string& argument : argv)
        argument = replaceAll(argument, path, format("{}/fd/{}", realPath("/proc/self"), file));
  return argv;
}

StoredFile Store::file(const std::string& key, const FileMaker& make,
                       const IncludePath& includePath, bool isTool) {
  const auto findFile = [&]() -> std::optional<StoredFile> {
    const std::optional<Strings> entry =
        isTool ? read(Shelf::Results, key) : find(Shelf::Results, key);
    if (!entry || entry->size() != 2) return std::nullopt;
    const std::optional<Strings> inputs = InputChecker(includePath).unchanged(entry->back());
    const std::string path = pathOf(Shelf::Results, entry->front());
    const Bytes bytes = bytesIfPresent(path);
    if (!inputs || hashOfBytes(bytes) != entry->front() || !pin(path, isTool)) return std::nullopt;
    markUsed(path);
    return {{path, bytes, *inputs}};
  };
  if (std::optional<StoredFile> found = findFile()) return *found;
  // Without the lock, the only harm is that two processes do the same work.
  const FileLock lock(format("{}/{}.lock", directory_, key), FileLock::Transient);
  if (std::optional<StoredFile> found = findFile()) return *found;

  std::unique_lock guard(mutex_);
  if (!scratch_) scratch_.emplace(/*keep=*/false);
  StoredFile made{scratch_->file(key)};
  guard.unlock();
  const int64_t startedAt = nanosecondsNow();
  made.inputs = make(made.path);
  made.bytes = readFile(made.path);

  // What was made while a file that it may have needed was deleted serves this process alone.
  guard.lock();
  const bool isSuspect =
      std::ranges::any_of(pinned_, [](const auto& entry) { return isDeleted(entry.second.first); });
  guard.unlock();
  const std::string hash = hashOfBytes(made.bytes);
  const std::string path = pathOf(Shelf::Results, hash);
  if (isSuspect || (isSwitchedOn(kDisable) && !isTool) || !write(path, made.bytes) ||
      !pin(path, isTool))
    return made;
  write(pathOf(Shelf::Results, key),
        entryOf(key, {hash, recordInputs(made.inputs, startedAt, includePath, Compare::Contents)}));
  return {path, made.bytes, made.inputs};
}

}  // namespace fatlink
