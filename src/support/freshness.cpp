#include "support/freshness.h"

#include <llvm/Support/FileSystem.h>

#include <algorithm>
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

// A record is its key's line, then a line for each file: the stamp, a space and the path.
template <class Predicate>
bool allRecordedFiles(const std::string& record, const std::string& key, Predicate isUnchanged) {
  if (!isFile(record)) return false;
  const std::string text = readFile(record);
  if (!text.starts_with(key + "\n")) return false;
  return std::ranges::all_of(split(text.substr(key.size()), "\n"), [&](const std::string& line) {
    const size_t space = line.find(' ');
    return isUnchanged(line.substr(space + 1), line.substr(0, space));
  });
}

}  // namespace

FileLock::FileLock(const std::string& path) {
  std::error_code error =
      llvm::sys::fs::openFileForWrite(path, file_, llvm::sys::fs::CD_OpenAlways);
  if (!error) error = llvm::sys::fs::lockFile(file_);
  stopIfInterrupted();
  if (error) fail("cannot lock {}: {}", path, error.message());
}

FileLock::~FileLock() { std::ignore = llvm::sys::fs::closeFile(file_); }

int64_t fileClockNow() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string stampOf(const std::string& path) {
  llvm::sys::fs::file_status status;
  return llvm::sys::fs::status(path, status) ? "" : stampOf(status);
}

void recordFiles(const std::string& record, const Strings& files, int64_t startedAt,
                 const std::string& key) {
  std::string text = key + "\n";
  for (const std::string& file : files) text += format("{} {}\n", stampAsOf(file, startedAt), file);
  updateFile(record, text);
}

std::optional<Strings> unchangedFiles(const std::string& record) {
  Strings files;
  const auto isUnchanged = [&](const std::string& file, const std::string& stamp) {
    return stampOf(files.emplace_back(file)) == stamp;
  };
  return allRecordedFiles(record, "", isUnchanged) ? std::optional(files) : std::nullopt;
}

bool isRecordCurrent(const std::string& record, const std::string& key, StampCache& stamps) {
  return allRecordedFiles(record, key, [&](const std::string& file, const std::string& stamp) {
    const auto [known, isNew] = stamps.try_emplace(file);
    if (isNew) known->second = stampOf(file);
    return known->second == stamp;
  });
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
