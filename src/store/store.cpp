// Under `entries` and `hints`, each file is named by a hash. An entry is named by its key. A stored
// file is named by its own bytes, and an entry points to it. A file's access time says when it was
// last used.
#include "store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "store/entry.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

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

Store::Store(std::string directory, std::string workDir, bool isPrivate)
    : directory_(std::move(directory)), workDir_(std::move(workDir)), isPrivate_(isPrivate) {}

Store::~Store() {
  try {
    if (const uint64_t failures = remote_.leave()) count("remote_errors", failures);
    flush();
  } catch (const std::exception&) {
    counts_.clear();  // Counts are worth no message, least of all beside the compiler's own.
  }
  for (const auto& entry : pinned_) close(entry.second);
  if (replaced_ && !isPrivate_) setenv("FATLINK_CACHE_DIR", replaced_->c_str(), /*replace=*/1);
}

void Store::open() {
  std::call_once(opened_, [this] {
    if (isReadOnly() || canWriteIn(directory_)) return;
    replaced_ = directory_;
    directory_ = !workDir_.empty() && canWriteIn(workDir_ + "/cache")
                     ? absolutePath(workDir_ + "/cache")
                     : substitute_.emplace(/*keep=*/false).path();
    if (isPrivate_) return;
    warn(
        "cannot write to the cache in {}, so nothing is kept for other builds\n"
        "  set FATLINK_CACHE_DIR to a writable directory",
        *replaced_);
    setenv("FATLINK_CACHE_DIR", directory_.c_str(), /*replace=*/1);  // For a build's steps.
  });
}

bool Store::isReadOnly() const { return !isPrivate_ && isSwitchedOn(kReadOnly); }

bool Store::isShared(Shelf shelf, Where where) const {
  return !isPrivate_ && shelf != Shelf::Hints && where != Where::Here && RemoteCache::isSet();
}

bool Store::canKeep() {
  open();
  return !isReadOnly() && (!replaced_ || isShared(Shelf::Results, Where::Both));
}

std::string Store::pathOf(Shelf shelf, const std::string& key) const {
  return format("{}/{}/{:.2}/{}", directory_, shelf == Shelf::Results ? "entries" : "hints", key,
                key);
}

std::optional<Strings> Store::find(Shelf shelf, const std::string& key, Where where) {
  if (isSwitchedOn(kRecompile) || isSwitchedOn(kDisable)) return std::nullopt;
  std::optional<Strings> parts = where == Where::Remote ? std::nullopt : read(shelf, key);
  if (!parts && isShared(shelf, where)) {
    fetch(shelf, {key});
    const std::scoped_lock lock(mutex_);
    parts = unpackEntry(key, fetched_[key]);
  }
  if (const std::string check = environmentVariable(kVerifying); parts && !check.empty())
    std::ofstream(check + "/entries", std::ios::app) << key + "\n";
  return parts;
}

void Store::prefetch(const Strings& keys) {
  if (!isShared(Shelf::Results, Where::Both) || isSwitchedOn(kRecompile) || isSwitchedOn(kDisable))
    return;
  open();
  Strings missing = keys;
  std::erase_if(missing, [&](const auto& key) { return isFile(pathOf(Shelf::Results, key)); });
  fetch(Shelf::Results, missing);
}

// A note is not copied, because the one that is here may be the better one.
void Store::fetch(Shelf shelf, Strings keys) {
  std::unique_lock lock(mutex_);
  std::erase_if(keys, [&](const std::string& key) { return fetched_.contains(key); });
  lock.unlock();
  Strings entries = keys.empty() ? Strings() : remote_.get(keys);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (shelf == Shelf::Results) count(entries[i].empty() ? "remote_misses" : "remote_hits");
    if (shelf == Shelf::Results && !entries[i].empty()) write(pathOf(shelf, keys[i]), entries[i]);
    lock.lock();
    fetched_[keys[i]] = std::move(entries[i]);
    lock.unlock();
  }
}

size_t Store::drop(const std::string& list) const {
  size_t count = 0;
  for (const std::string& key : split(bytesIfPresent(list), "\n"))
    count += unlink(pathOf(Shelf::Results, key).c_str()) == 0 ? 1 : 0;
  return count;
}

std::optional<Strings> Store::read(Shelf shelf, const std::string& key) {
  open();
  std::optional<Strings> parts = unpackEntry(key, bytesIfPresent(pathOf(shelf, key)));
  if (parts && !isReadOnly()) markUsed(pathOf(shelf, key));
  return parts;
}

bool Store::put(Shelf shelf, const std::string& key, const Strings& parts, Where where) {
  if (isSwitchedOn(kDisable) || isReadOnly()) return false;
  open();
  const std::string entry = packEntry(key, parts);
  if (entry.empty()) return false;
  if (isShared(shelf, where) && !isSwitchedOn(kRemoteReadOnly)) {
    remote_.put(key, entry);
    count("remote_uploads");
  }
  return write(pathOf(shelf, key), entry) && !replaced_;
}

bool Store::write(const std::string& path, std::string_view bytes) {
  if (isReadOnly()) return false;
  if (bytesIfPresent(path) == bytes) {
    markUsed(path);
    return true;
  }
  try {
    makeDirectories(directoryOf(path));
    updateFile(path, bytes);
  } catch (const Error& error) {
    stopIfInterrupted();
    const std::scoped_lock lock(mutex_);
    if (!isPrivate_ && !std::exchange(warned_, true))
      warn("going on without the cache: {}", error.what());
    return false;
  }
  markUsed(path);
  count("bytes", bytes.size());
  return true;
}

// Eviction skips a file that has a shared lock.
bool Store::pin(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  flock(file, LOCK_SH);
  const std::scoped_lock lock(mutex_);
  if (!pinned_.try_emplace(path, file).second) close(file);
  return true;
}

Strings Store::withDeletedToolsReachable(Strings argv) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, file] : pinned_)
    if (isDeleted(file))
      for (std::string& argument : argv)
        argument = replaceAll(argument, path, format("{}/fd/{}", realPath("/proc/self"), file));
  return argv;
}

std::unique_ptr<FileLock> Store::lock(const std::string& key) {
  open();
  if (isReadOnly()) return nullptr;
  return std::make_unique<FileLock>(format("{}/{}.lock", directory_, key), FileLock::Transient);
}

StoredFile Store::file(const std::string& key, const FileMaker& make,
                       const IncludePath& includePath) {
  const auto findFile = [&]() -> std::optional<StoredFile> {
    const std::optional<Strings> entry =
        isPrivate_ ? read(Shelf::Results, key) : find(Shelf::Results, key, Where::Here);
    if (!entry || entry->size() != 2) return std::nullopt;
    const std::optional<Strings> inputs = InputChecker(includePath).unchanged(entry->back());
    const std::string path = pathOf(Shelf::Results, entry->front());
    const Bytes bytes = bytesIfPresent(path);
    if (!inputs || hashOfBytes(bytes) != entry->front() || !pin(path)) return std::nullopt;
    if (!isReadOnly()) markUsed(path);
    return {{path, bytes, *inputs}};
  };
  if (std::optional<StoredFile> found = findFile()) return *found;
  const std::unique_ptr<FileLock> turn = lock(key);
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
      std::ranges::any_of(pinned_, [](const auto& entry) { return isDeleted(entry.second); });
  guard.unlock();
  const std::string hash = hashOfBytes(made.bytes);
  const std::string path = pathOf(Shelf::Results, hash);
  if (isSuspect || (isSwitchedOn(kDisable) && !isPrivate_) || !write(path, made.bytes) ||
      !pin(path))
    return made;
  write(
      pathOf(Shelf::Results, key),
      packEntry(key, {hash, recordInputs(made.inputs, startedAt, includePath, Compare::Contents)}));
  return {path, made.bytes, made.inputs};
}

}  // namespace fatlink
