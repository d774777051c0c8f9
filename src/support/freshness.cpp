#include "support/freshness.h"

#include <llvm/Support/FileSystem.h>

#include <chrono>

#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

std::string stampOf(const llvm::sys::fs::file_status& status) {
  return format("{}-{}", status.getLastModificationTime().time_since_epoch().count(),
                status.getSize());
}

std::string stampAsOf(const std::string& path, int64_t startedAt) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status)) return "";
  const int64_t changedAt = status.getLastModificationTime().time_since_epoch().count();
  return changedAt > startedAt && changedAt <= fileClockNow() ? "stale" : stampOf(status);
}

// The lock ends with the process, however that ends.
class FileLock {
 public:
  explicit FileLock(const std::string& path) {
    std::error_code error =
        llvm::sys::fs::openFileForWrite(path, file_, llvm::sys::fs::CD_OpenAlways);
    if (!error) error = llvm::sys::fs::lockFile(file_);
    stopIfInterrupted();
    if (error) fail("cannot lock {}: {}", path, error.message());
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { std::ignore = llvm::sys::fs::closeFile(file_); }

 private:
  int file_ = -1;
};

}  // namespace

int64_t fileClockNow() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string stampOf(const std::string& path) {
  llvm::sys::fs::file_status status;
  return llvm::sys::fs::status(path, status) ? "" : stampOf(status);
}

void recordFiles(const std::string& record, const Strings& files, int64_t startedAt) {
  std::string text;
  for (const std::string& file : files) text += format("{} {}\n", stampAsOf(file, startedAt), file);
  updateFile(record, text);
}

std::optional<Strings> unchangedFiles(const std::string& record) {
  if (!isFile(record)) return std::nullopt;
  Strings files;
  for (const std::string& line : split(readFile(record), "\n")) {
    const size_t space = line.find(' ');
    files.push_back(line.substr(space + 1));
    if (stampOf(files.back()) != line.substr(0, space)) return std::nullopt;
  }
  return files;
}

Strings derive(const std::string& path, const std::function<Strings(const std::string&)>& make) {
  const std::string record = path + ".inputs";
  const auto fresh = [&] { return isFile(path) ? unchangedFiles(record) : std::nullopt; };
  if (std::optional<Strings> inputs = fresh()) return *inputs;

  makeDirectories(directoryOf(path));
  const FileLock lock(path + ".lock");
  if (std::optional<Strings> inputs = fresh()) return *inputs;

  std::ignore = llvm::sys::fs::remove(record);
  const int64_t startedAt = fileClockNow();
  OutputFile output(path);
  Strings inputs = make(output.path());
  output.commit();
  recordFiles(record, inputs, startedAt);
  return inputs;
}

}  // namespace fatlink
