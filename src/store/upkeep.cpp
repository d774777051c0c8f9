// The store's statistics, and the eviction that keeps it within its bound.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "store/store.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

constexpr uint64_t kDefaultMaxBytes = uint64_t{10} << 30;
constexpr uint64_t kPrivateMaxBytes = uint64_t{100} << 20;

struct EntryFile {
  std::pair<time_t, long> usedAt;
  uint64_t bytes;
  std::string path;
};

std::vector<EntryFile> entriesIn(const std::string& directory) {
  std::vector<EntryFile> entries;
  for (const char* shelf : {"/entries", "/hints"}) {
    std::error_code error;
    for (std::filesystem::recursive_directory_iterator file(directory + shelf, error), end;
         !error && file != end; file.increment(error))
      if (struct stat status{};
          lstat(file->path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
        entries.push_back({{status.st_atim.tv_sec, status.st_atim.tv_nsec},
                           static_cast<uint64_t>(status.st_size),
                           file->path()});
  }
  return entries;
}

bool removeUnlessPinned(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  const bool pinned = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  const bool removed = !pinned && unlink(path.c_str()) == 0;
  if (file >= 0) close(file);
  return removed;
}

// The file has a name and a number on each line.
Counters readCounters(const std::string& directory) {
  Counters counters;
  std::ifstream file(directory + "/statistics");
  for (std::string name; file >> name;) file >> counters[name];
  return counters;
}

Peaks largestOf(Peaks all) {
  constexpr size_t kPeaksKept = 10;
  std::ranges::sort(all, std::greater());
  Peaks largest;
  for (const auto& peak : all)
    if (largest.size() < kPeaksKept &&
        std::ranges::count(largest, peak.second, &Peaks::value_type::second) == 0)
      largest.push_back(peak);
  return largest;
}

}  // namespace

void Store::count(const std::string& counter, uint64_t amount) {
  const std::scoped_lock lock(mutex_);
  counts_[counter] += amount;
}

void Store::notePeak(const Peaks::value_type& peak) {
  const std::scoped_lock lock(mutex_);
  peaks_.emplace_back(peak.first, replaceAll(peak.second, "\n", " "));
}

// The file has a number and a title on each line.
Peaks Store::largestPeaks() const {
  Peaks peaks;
  std::ifstream file(directory_ + "/peaks");
  for (Peaks::value_type peak; std::getline(file >> peak.first >> std::ws, peak.second);)
    peaks.push_back(peak);
  return peaks;
}

uint64_t Store::maxBytes() const {
  uint64_t bytes = 0;
  return std::ifstream(directory_ + "/max-size") >> bytes ? bytes
         : isPrivate_                                     ? kPrivateMaxBytes
                                                          : kDefaultMaxBytes;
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

// Backup programs skip a directory with this tag, so it must hold nothing but the store.
void Store::addTag() const {
  const std::string tag = directory_ + "/CACHEDIR.TAG";
  if (isFile(tag)) return;
  for (const auto& entry : std::filesystem::directory_iterator(directory_))
    if (const std::string name = entry.path().filename();
        !name.ends_with(".lock") && !name.starts_with(".fatlink-") &&
        !contains({"entries", "hints", "statistics", "peaks", "max-size", "links"}, name))
      return;
  updateFile(tag, "Signature: 8a477f597d28d172789f06886806bc55\n# This is fatlink's cache.\n");
}

// The counted size errs on the high side, since a replaced entry counts twice. Evicting a tenth
// more than is needed makes the walk over all entries rare.
void Store::flush() {
  if ((counts_.empty() && peaks_.empty()) || isReadOnly() || isSwitchedOn(kDisable) ||
      wasInterrupted())
    return;
  makeDirectories(directory_);
  const FileLock lock(directory_ + "/statistics.lock", FileLock::Optional);
  Counters counters = readCounters(directory_);
  const bool hasGrown = counts_.contains("bytes");
  if (hasGrown) addTag();
  if (hasGrown && !counters.contains("bytes")) counts_["bytes"] = evictDownTo(UINT64_MAX);
  for (const auto& [name, amount] : counts_) counters[name] += amount;
  if (hasGrown && counters["bytes"] > maxBytes())
    counters["bytes"] = evictDownTo(maxBytes() - (maxBytes() / 10));
  std::string text;
  for (const auto& [name, amount] : counters) text += format("{} {}\n", name, amount);
  updateFile(directory_ + "/statistics", text);

  if (peaks_.empty()) return;
  std::ranges::copy(largestPeaks(), std::back_inserter(peaks_));
  text.clear();
  for (const auto& [bytes, title] : largestOf(peaks_)) text += format("{} {}\n", bytes, title);
  updateFile(directory_ + "/peaks", text);
}

Counters Store::statistics() const {
  const std::vector<EntryFile> entries = entriesIn(directory_);
  Counters counters = readCounters(directory_);
  counters["entries"] = entries.size();
  counters["bytes"] = 0;
  for (const EntryFile& entry : entries) counters["bytes"] += entry.bytes;
  return counters;
}

void Store::zeroStatistics() const {
  const FileLock lock(directory_ + "/statistics.lock", FileLock::Optional);
  for (const char* name : {"/statistics", "/peaks"}) std::filesystem::remove(directory_ + name);
}

void Store::setMaxBytes(uint64_t bytes) const {
  makeDirectories(directory_);
  updateFile(directory_ + "/max-size", format("{}\n", bytes));
  evictDownTo(bytes + 1);
}

void Store::clear() const {
  evictDownTo(0);
  zeroStatistics();
}

}  // namespace fatlink
