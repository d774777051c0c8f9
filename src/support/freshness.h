// Remembering which files something was made from, to tell later whether it is still right.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "support/text.h"

namespace fatlink {

// Nanoseconds on the clock of file times.
int64_t fileClockNow();

// Changes whenever the file is written or replaced; empty if there is no such file.
std::string stampOf(const std::string& path);

// Gives a file's stamp, as stampOf() does.
using Stamper = std::function<std::string(const std::string&)>;

// Writes a record of the files as they are now. One that is gone or changed after `startedAt` may
// have been read before the change, and is recorded as already stale. `key` is one line that stands
// for whatever else the result depends on.
void recordFiles(const std::string& record, const Strings& files, int64_t startedAt,
                 const std::string& key = "", const Stamper& stamp = stampOf);

// The recorded files, if the record exists and none of them has changed since.
std::optional<Strings> unchangedFiles(const std::string& record, const std::string& key = "",
                                      const Stamper& stamp = stampOf);

// For checking many records that share files: it looks at each file once.
Stamper remembering(Stamper stamp);

// Waits until no other process holds the lock. It ends with the process, however that ends.
class FileLock {
 public:
  explicit FileLock(const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int file_ = -1;
};

// Brings `path` up to date and returns the files that it is made from. If it is missing or stale,
// `make` writes it to the path that it is given and returns those files. Whatever else the result
// depends on must be in the name. Of several processes that ask at once, one makes it and the rest
// wait.
Strings derive(const std::string& path, const std::function<Strings(const std::string&)>& make,
               const Stamper& stamp = stampOf);

}  // namespace fatlink
