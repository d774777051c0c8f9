// The store, which users know as the cache, keeps lists of byte strings under keys. Any number of
// builds and machines may share it, and anyone may delete it at any time.
//
// An entry is written aside and renamed, and checked whenever it is read, so a damaged one is only
// a miss. A store that cannot be written costs time, and never fails a build.
//
// If FATLINK_REMOTE_CACHE is set, results and notes are also sent there, and looked for there.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "store/directories.h"
#include "store/inputs.h"
#include "store/remote.h"
#include "support/files.h"

namespace fatlink {

// Names a directory of `fatlink verify`, in the processes that it starts. They list the results
// that they take in its file `entries`.
constexpr const char* kVerifying = "FATLINK_VERIFYING";
constexpr const char* kDisable = "FATLINK_DISABLE";
constexpr const char* kReadOnly = "FATLINK_READONLY";
constexpr const char* kRecompile = "FATLINK_RECOMPILE";

// A result follows from its key. A note or a hint is whatever was last written under its key, and a
// hint stays in this store.
enum class Shelf : uint8_t { Results, Notes, Hints };

enum class Where : uint8_t { Here, Remote, Both };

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

// All of it may be called from several threads.
class Store {
 public:
  // If `directory` cannot be written, the first use of an entry warns and goes on in `workDir`, or
  // else in a temporary directory.
  // A private store is fatlink's own business: it is written whatever the user has asked of the
  // cache, and nothing in it leaves the machine.
  explicit Store(std::string directory, std::string workDir = "", bool isPrivate = false);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  // Adds this process's counts to the store's, and evicts the least recently used entries if the
  // store has outgrown its bound.
  ~Store();

  // FATLINK_RECOMPILE makes it find nothing, and FATLINK_READONLY makes it keep nothing.
  std::optional<Strings> find(Shelf shelf, const std::string& key, Where where = Where::Both);
  // Returns whether later builds can find it.
  bool put(Shelf shelf, const std::string& key, const Strings& parts, Where where = Where::Both);
  // Asks the remote cache at once for all of these results that are not here.
  void prefetch(const Strings& keys);

  // For work that one process is to do while others wait. Without it, the only harm is that several
  // do the work. Null if the store is read-only.
  std::unique_ptr<FileLock> lock(const std::string& key);

  // Whether what is put can outlive this build.
  bool canKeep();

  // Calls `make` unless the store has the file and its inputs are unchanged. Of several processes
  // that ask at once, one makes it and the rest wait. A file never leaves this store. In a private
  // one it is a tool, and is found even where results are not.
  StoredFile file(const std::string& key, const FileMaker& make, const IncludePath& includePath);
  bool hasFile(const std::string& key) { return read(Shelf::Results, key).has_value(); }

  // The arguments, with another way to each file of this process that someone has deleted.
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
  bool isReadOnly() const;
  bool isShared(Shelf shelf, Where where) const;
  void fetch(Shelf shelf, Strings keys);
  bool pin(const std::string& path);
  void addTag() const;
  uint64_t evictDownTo(uint64_t bytes) const;
  void flush();

  std::string directory_;
  std::string workDir_;
  bool isPrivate_;
  RemoteCache remote_;
  std::once_flag opened_;
  std::optional<std::string> replaced_;  // FATLINK_CACHE_DIR, if it could not be written.
  std::optional<TempDir> substitute_;
  std::mutex mutex_;  // Guards what follows.
  Counters counts_;
  Peaks peaks_;
  std::map<std::string, int> pinned_;           // With a descriptor of each.
  std::map<std::string, std::string> fetched_;  // What the remote cache has under a key, or "".
  std::optional<TempDir> scratch_;
  bool warned_ = false;
};

}  // namespace fatlink
