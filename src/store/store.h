// The store, which users know as the cache, keeps lists of byte strings under keys. Any number of
// builds and machines may share it, and anyone may delete it at any time.
//
// An entry is written aside and renamed, and checked whenever it is read, so a damaged one is only
// a miss. A store that cannot be written costs time, and never fails a build.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "store/inputs.h"
#include "support/files.h"

namespace fatlink {

// Names a directory of `fatlink verify`, in the processes that it starts. They list the results
// that they take in its file `entries`.
constexpr const char* kVerifying = "FATLINK_VERIFYING";
constexpr const char* kDisable = "FATLINK_DISABLE";
constexpr const char* kReadOnly = "FATLINK_READONLY";
constexpr const char* kRecompile = "FATLINK_RECOMPILE";

// A result follows from its key. A hint is whatever was last written under its key.
enum class Shelf : bool { Results, Hints };

// A file in the store, which is not evicted while this process lives. Do not write to it.
struct StoredFile {
  std::string path;
  Bytes bytes;
  Strings inputs;  // The files that it was made from.
};

// Writes a file to the path that it is given, and returns the files that it read.
using FileMaker = std::function<Strings(const std::string&)>;

// What `fatlink cache --stats` sums up, by name. The store itself counts "bytes" and "entries".
using Counters = std::map<std::string, uint64_t>;

// The largest resident memory of each of a few steps, by its title.
using Peaks = std::vector<std::pair<uint64_t, std::string>>;

// FATLINK_CACHE_DIR, else `fatlink` in the user's cache directory.
std::string storeDirectory();

// All of it may be called from several threads.
class Store {
 public:
  // If `directory` cannot be written, the first use of an entry warns and goes on in `workDir`, or
  // else in a temporary directory.
  explicit Store(std::string directory, std::string workDir = "");
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  // Adds this process's counts to the store's, and evicts the least recently used entries if the
  // store has outgrown its bound.
  ~Store();

  // FATLINK_RECOMPILE makes it find nothing, and FATLINK_READONLY makes it keep nothing.
  std::optional<Strings> find(Shelf shelf, const std::string& key);
  // Returns whether later builds can find it.
  bool put(Shelf shelf, const std::string& key, const Strings& parts);

  // Calls `make` unless the store has the file and its inputs are unchanged. Of several processes
  // that ask at once, one makes it and the rest wait. A tool, which fatlink builds for itself, is
  // no result of the user's build, and is found even where results are not.
  StoredFile file(const std::string& key, const FileMaker& make, const IncludePath& includePath,
                  bool isTool = false);
  // The arguments, with another way to each tool of this process that someone has deleted.
  Strings withDeletedToolsReachable(Strings argv);

  // Removes the results that a process under `fatlink verify` has listed, and returns their number.
  size_t drop(const std::string& list) const;

  void count(const std::string& counter, uint64_t amount = 1);
  void notePeak(const Peaks::value_type& peak);
  Counters statistics() const;
  Peaks largestPeaks() const;  // The largest first.
  void zeroStatistics() const;

  const std::string& directory() const { return directory_; }
  uint64_t maxBytes() const;
  void setMaxBytes(uint64_t bytes) const;
  void clear() const;

 private:
  void open();
  std::string pathOf(Shelf shelf, const std::string& key) const;
  std::optional<Strings> read(Shelf shelf, const std::string& key);
  bool write(const std::string& path, std::string_view bytes);
  bool pin(const std::string& path, bool isTool);
  uint64_t evictDownTo(uint64_t bytes) const;
  void flush();

  std::string directory_;
  std::string workDir_;
  std::once_flag opened_;
  std::optional<std::string> replaced_;  // FATLINK_CACHE_DIR, if it could not be written.
  std::optional<TempDir> substitute_;
  std::mutex mutex_;  // Guards what follows.
  Counters counts_;
  Peaks peaks_;
  std::map<std::string, std::pair<int, bool>> pinned_;  // A descriptor, and whether it is a tool.
  std::optional<TempDir> scratch_;
  bool warned_ = false;
};

}  // namespace fatlink
