// Under `entries`, each file is named by a hash. A result is named by its action, and holds a
// checksum and then its parts, each after its size. A stored file is named by its own bytes, and a
// result points to it. A file's access time says when it was last used.
#include "core/store.h"

#include <fcntl.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "support/error.h"
#include "support/installation.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

constexpr uint64_t kDefaultMaxBytes = uint64_t{10} << 30;
constexpr size_t kHashSize = 32;

std::unique_ptr<Store> processStore;
std::optional<TempDir> temporaryStore;

struct EntryFile {
  std::pair<time_t, long> usedAt;
  uint64_t bytes;
  std::string path;
};

std::vector<EntryFile> entriesIn(const std::string& directory) {
  std::vector<EntryFile> entries;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator file(directory + "/entries", error), end;
       !error && file != end; file.increment(error))
    if (struct stat status{}; lstat(file->path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
      entries.push_back({{status.st_atim.tv_sec, status.st_atim.tv_nsec},
                         static_cast<uint64_t>(status.st_size),
                         file->path()});
  return entries;
}

// Many file systems do not update access times by themselves. The modification time is fixed
// because ccache identifies a plugin by it, and clang the header that another is chained onto.
void markUsed(const std::string& path) {
  const timespec times[] = {{0, UTIME_NOW}, {1'000'000'000, 0}};
  // Only a file's owner may set a time other than the present.
  if (utimensat(AT_FDCWD, path.c_str(), times, 0) != 0)
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

// Another process may evict the file at any moment.
std::optional<MappedFile> mapIfPresent(const std::string& path) {
  try {
    if (isFile(path)) return MappedFile(path);
  } catch (const Error&) {
    stopIfInterrupted();
  }
  return std::nullopt;
}

// The shared lock lasts until the process ends, and eviction skips a locked file.
bool pin(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file >= 0) flock(file, LOCK_SH);
  return file >= 0;
}

bool removeUnlessPinned(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  const bool pinned = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  const bool removed = !pinned && unlink(path.c_str()) == 0;
  if (file >= 0) close(file);
  return removed;
}

std::vector<uint64_t> numbersIn(const std::string& path) {
  std::vector<uint64_t> numbers;
  if (const std::optional<MappedFile> file = mapIfPresent(path))
    for (const std::string& number : split(file->bytes(), " \n"))
      numbers.push_back(std::strtoull(number.c_str(), nullptr, 10));
  return numbers;
}

bool isSwitchedOn(const char* variable) {
  return !contains({"", "0"}, environmentVariable(variable));
}

bool canWriteIn(const std::string& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  return !error && access(directory.c_str(), W_OK) == 0;
}

}  // namespace

ActionKey::ActionKey(const Toolchain& toolchain, std::string_view kind)
    : parts_{version(), toolchain.fingerprint, std::string(kind)} {}

ActionKey& ActionKey::add(std::string_view bytes) {
  parts_.push_back(hashOfBytes(bytes));
  return *this;
}

ActionKey& ActionKey::add(const Strings& items) {
  parts_.push_back(hashOf(items));
  return *this;
}

Store::Store(std::string directory)
    : directory_(std::move(directory)),
      reads_(!isSwitchedOn("FATLINK_RECOMPILE")),
      writes_(!isSwitchedOn("FATLINK_READONLY")) {
  if (const std::string check = environmentVariable(kVerifying); !check.empty())
    listOfTaken_ = check + "/entries";
}

std::string Store::pathOf(const std::string& hash) const {
  return format("{}/entries/{:.2}/{}", directory_, hash, hash);
}

std::optional<Strings> Store::find(const ActionKey& key) const {
  std::optional<Strings> parts = reads_ ? read(key) : std::nullopt;
  if (parts && !listOfTaken_.empty())
    std::ofstream(listOfTaken_, std::ios::app) << key.hash() + "\n";
  return parts;
}

size_t Store::drop(const std::string& list) const {
  size_t count = 0;
  for (const std::string& hash : isFile(list) ? split(readFile(list), "\n") : Strings())
    count += unlink(pathOf(hash).c_str()) == 0 ? 1 : 0;
  return count;
}

std::optional<Strings> Store::read(const ActionKey& key) const {
  const std::string hash = key.hash();
  const std::optional<MappedFile> file = mapIfPresent(pathOf(hash));
  if (!file) return std::nullopt;
  llvm::StringRef rest = file->bytes();
  if (!rest.consume_front(hashOfBytes(rest.substr(kHashSize))) || !rest.consume_front(hash + ":"))
    return std::nullopt;
  Strings parts;
  for (size_t size = 0; !rest.consumeInteger(10, size); rest = rest.substr(size + 1))
    parts.push_back(rest.substr(1, size).str());
  markUsed(pathOf(hash));
  return parts;
}

void Store::put(const ActionKey& key, const Strings& parts) {
  const std::string hash = key.hash();
  std::string body = hash + ":";
  for (const std::string& part : parts) body.append(std::to_string(part.size()) + ":").append(part);
  write(pathOf(hash), hashOfBytes(body) + body);
}

bool Store::write(const std::string& path, std::string_view bytes) {
  if (!writes_) return false;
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
  count(Counter::Bytes, bytes.size());
  return true;
}

std::optional<StoredFile> Store::checkFile(const std::optional<Strings>& entry,
                                           const IncludePath& includePath) const {
  if (!entry) return std::nullopt;
  const std::optional<Strings> inputs = InputChecker(includePath).unchanged(entry->at(1));
  const std::string path = pathOf(entry->at(0));
  const std::optional<MappedFile> file = inputs && pin(path) ? mapIfPresent(path) : std::nullopt;
  if (!file || hashOfBytes(file->bytes()) != entry->at(0)) return std::nullopt;
  markUsed(path);
  return {{path, *inputs}};
}

StoredFile Store::file(const ActionKey& key, const std::function<Strings(const std::string&)>& make,
                       const IncludePath& includePath) {
  return findOrMake(key, make, includePath, /*isResult=*/true);
}

std::string Store::tool(const ActionKey& key, const std::function<void(const std::string&)>& make) {
  const auto withoutInputs = [&](const std::string& output) {
    make(output);
    return Strings();
  };
  return findOrMake(key, withoutInputs, {}, /*isResult=*/false).path;
}

StoredFile Store::findOrMake(const ActionKey& key,
                             const std::function<Strings(const std::string&)>& make,
                             const IncludePath& includePath, bool isResult) {
  const auto findFile = [&] { return checkFile(isResult ? find(key) : read(key), includePath); };
  if (std::optional<StoredFile> found = findFile()) return *found;
  // Without the lock, the only harm is that two processes do the same work.
  const std::string lockPath = format("{}/{}.lock", directory_, key.hash());
  const FileLock lock(lockPath, FileLock::Transient);
  if (std::optional<StoredFile> found = findFile()) return *found;

  std::unique_lock guard(mutex_);
  if (!scratch_) scratch_.emplace(/*keep=*/false);
  const std::string made = scratch_->file(key.hash());
  guard.unlock();

  const int64_t startedAt = nanosecondsNow();
  const Strings inputs = make(made);
  const MappedFile file(made);
  const std::string hash = hashOfBytes(file.bytes());
  if (!write(pathOf(hash), file.bytes()) || !pin(pathOf(hash))) return {made, inputs};
  put(key, {hash, recordInputs(inputs, startedAt, includePath, Compare::Contents)});
  return {pathOf(hash), inputs};
}

void Store::count(Counter counter, uint64_t amount) {
  const std::scoped_lock lock(mutex_);
  counts_[counter] += amount;
}

std::map<Counter, uint64_t> Store::readCounters() const {
  std::map<Counter, uint64_t> counters;
  for (const uint64_t number : numbersIn(directory_ + "/counters"))
    counters.emplace(static_cast<Counter>(counters.size()), number);
  return counters;
}

uint64_t Store::maxBytes() const {
  const std::vector<uint64_t> numbers = numbersIn(directory_ + "/max-size");
  return numbers.empty() ? kDefaultMaxBytes : numbers.front();
}

// Returns the size of what is left.
uint64_t Store::evictDownTo(uint64_t bytes) const {
  std::vector<EntryFile> entries = entriesIn(directory_);
  std::ranges::sort(entries, {}, &EntryFile::usedAt);
  uint64_t size = 0;
  for (const EntryFile& entry : entries) size += entry.bytes;
  for (const EntryFile& entry : entries)
    if (size >= bytes && removeUnlessPinned(entry.path)) size -= entry.bytes;
  return size;
}

// The counted size errs on the high side, since a replaced entry counts twice. Evicting a tenth
// more than is needed makes the walk over all entries rare.
void Store::flush() {
  scratch_.reset();
  if (counts_.empty() || !writes_ || wasInterrupted()) return;
  const FileLock lock(directory_ + "/counters.lock", FileLock::Optional);
  std::map<Counter, uint64_t> counters = readCounters();
  if (counters.empty()) counts_[Counter::Bytes] = evictDownTo(UINT64_MAX);
  for (const auto& [counter, amount] : counts_) counters[counter] += amount;
  if (counters[Counter::Bytes] > maxBytes())
    counters[Counter::Bytes] = evictDownTo(maxBytes() - (maxBytes() / 10));
  write(directory_ + "/counters",
        format("{} {} {} {}\n", counters[Counter::Bytes], counters[Counter::KernelsReused],
               counters[Counter::KernelsCompiled], counters[Counter::MillisecondsSaved]));
  counts_.clear();
}

StoreStatistics Store::statistics() const {
  const std::vector<EntryFile> entries = entriesIn(directory_);
  StoreStatistics statistics{entries.size(), maxBytes(), readCounters()};
  statistics.counters[Counter::Bytes] = 0;
  for (const EntryFile& entry : entries) statistics.counters[Counter::Bytes] += entry.bytes;
  return statistics;
}

void Store::setMaxBytes(uint64_t bytes) {
  makeDirectories(directory_);
  updateFile(directory_ + "/max-size", format("{}\n", bytes));
  evictDownTo(bytes + 1);
}

void Store::clear() {
  evictDownTo(0);
  std::filesystem::remove(directory_ + "/counters");
}

std::string storeDirectory() {
  std::string path = environmentVariable("FATLINK_CACHE_DIR");
  if (llvm::SmallString<256> base; path.empty() && llvm::sys::path::cache_directory(base))
    path = std::string(base) + "/fatlink";
  return absolutePath(path);
}

Store& store(const std::string& workDir) {
  static std::once_flag opened;
  std::call_once(opened, [&] {
    std::string directory = storeDirectory();
    if (!isSwitchedOn("FATLINK_READONLY") && !canWriteIn(directory)) {
      warn(
          "cannot write to the cache in {}, so nothing is kept for other builds\n"
          "  set FATLINK_CACHE_DIR to a writable directory",
          directory);
      directory = !workDir.empty() && canWriteIn(workDir + "/cache")
                      ? absolutePath(workDir + "/cache")
                      : temporaryStore.emplace(/*keep=*/false).path();
      setenv("FATLINK_CACHE_DIR", directory.c_str(), /*replace=*/1);  // For a build's steps.
    }
    processStore = std::make_unique<Store>(directory);
  });
  return *processStore;
}

void flushStore() {
  if (processStore) processStore->flush();
  temporaryStore.reset();
}

}  // namespace fatlink
