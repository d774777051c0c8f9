// The store keeps results by the hash of the action that made them. Every cache and cut-off uses
// it, and any number of builds and machines may share it.
//
// An entry is written aside and renamed, and checked whenever it is read, so a damaged one is only
// a miss. A store that cannot be written costs time, and never fails a build.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/inputs.h"
#include "support/files.h"

namespace fatlink {

// Names a directory of `fatlink verify`, in the processes that it starts. They list the entries
// that they take in its file `entries`.
constexpr const char* kVerifying = "FATLINK_VERIFYING";

// Names an action: a toolchain, a kind of step, and whatever else decides the result.
class ActionKey {
 public:
  ActionKey(const Toolchain& toolchain, std::string_view kind);

  ActionKey& add(std::string_view bytes);
  ActionKey& add(const Strings& items);
  std::string hash() const { return hashOf(parts_); }

 private:
  Strings parts_;
};

// A file in the store, which is not evicted while this process lives. Do not write to it.
struct StoredFile {
  std::string path;
  Strings inputs;  // The files that it was made from.
};

// What `fatlink cache --stats` sums up.
enum class Counter : uint8_t { Bytes, KernelsReused, KernelsCompiled, MillisecondsSaved };

struct StoreStatistics {
  uint64_t entries = 0;
  uint64_t maxBytes = 0;
  std::map<Counter, uint64_t> counters;
};

// All of it may be called from several threads.
class Store {
 public:
  // FATLINK_RECOMPILE makes it find nothing, and FATLINK_READONLY makes it keep nothing.
  explicit Store(std::string directory);

  // For an action whose key holds all that it reads. A result is any list of byte strings.
  std::optional<Strings> find(const ActionKey& key) const;
  void put(const ActionKey& key, const Strings& parts);

  // For an action that finds out what it reads as it runs. Unless the store has the file and its
  // inputs are unchanged, `make` writes it to the path that it is given and returns those inputs.
  // Of several processes that ask at once, one makes it and the rest wait.
  StoredFile file(const ActionKey& key, const std::function<Strings(const std::string&)>& make,
                  const IncludePath& includePath = {});

  // The same for a tool that fatlink builds for itself, which is no result of the user's build.
  std::string tool(const ActionKey& key, const std::function<void(const std::string&)>& make);

  // Removes the entries that a process under `fatlink verify` has listed, and returns their number.
  size_t drop(const std::string& list) const;

  void count(Counter counter, uint64_t amount);
  // Adds this process's counts to the store's, and evicts the least recently used entries if the
  // store has outgrown its bound. Call it last.
  void flush();

  const std::string& directory() const { return directory_; }
  StoreStatistics statistics() const;
  void setMaxBytes(uint64_t bytes);
  void clear();

 private:
  std::optional<Strings> read(const ActionKey& key) const;
  std::optional<StoredFile> checkFile(const std::optional<Strings>& entry,
                                      const IncludePath& includePath) const;
  StoredFile findOrMake(const ActionKey& key,
                        const std::function<Strings(const std::string&)>& make,
                        const IncludePath& includePath, bool isResult);
  std::string pathOf(const std::string& hash) const;
  bool write(const std::string& path, std::string_view bytes);
  uint64_t maxBytes() const;
  uint64_t evictDownTo(uint64_t bytes) const;
  std::map<Counter, uint64_t> readCounters() const;

  std::string directory_;
  bool reads_;
  bool writes_;
  std::string listOfTaken_;  // Empty unless `fatlink verify` wants one.
  std::mutex mutex_;         // Guards what follows.
  std::map<Counter, uint64_t> counts_;
  std::optional<TempDir> scratch_;
  bool warned_ = false;
};

// FATLINK_CACHE_DIR, else `fatlink` in the user's cache directory.
std::string storeDirectory();

// The store there. If that cannot be written, the first call warns and puts one in `workDir`, or
// else in a temporary directory.
Store& store(const std::string& workDir = "");

// Flushes that store if this process has used it.
void flushStore();

}  // namespace fatlink
