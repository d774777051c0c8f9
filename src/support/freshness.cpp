#include "support/freshness.h"

#include <llvm/Support/FileSystem.h>
#include <sys/stat.h>

#include <chrono>
#include <unordered_map>

#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

// Renaming a file keeps its time of modification, and not that of its status.
bool isGoneOrChangedSince(const std::string& path, int64_t time) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return true;
  const int64_t changedAt = (status.st_ctim.tv_sec * 1'000'000'000) + status.st_ctim.tv_nsec;
  return changedAt > time && changedAt <= fileClockNow();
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
  if (llvm::sys::fs::status(path, status)) return "";
  return format("{}-{}", status.getLastModificationTime().time_since_epoch().count(),
                status.getSize());
}

// A record is its key's line, then a line for each file: the stamp, a space and the path.
void recordFiles(const std::string& record, const Strings& files, int64_t startedAt,
                 const std::string& key, const Stamper& stamp) {
  std::string text = key + "\n";
  for (const std::string& file : files) {
    const std::string now = stamp(file);
    text += format("{} {}\n", isGoneOrChangedSince(file, startedAt) ? "stale" : now, file);
  }
  updateFile(record, text);
}

std::optional<Strings> unchangedFiles(const std::string& record, const std::string& key,
                                      const Stamper& stamp) {
  const std::string text = isFile(record) ? readFile(record) : "";
  if (!text.starts_with(key + "\n")) return std::nullopt;
  Strings files;
  for (const std::string& line : split(text.substr(key.size()), "\n")) {
    const size_t space = line.find(' ');
    if (stamp(files.emplace_back(line.substr(space + 1))) != line.substr(0, space))
      return std::nullopt;
  }
  return files;
}

Stamper remembering(Stamper stamp) {
  return [stamp = std::move(stamp),
          known = std::unordered_map<std::string, std::string>()](const std::string& path) mutable {
    const auto [entry, isNew] = known.try_emplace(path);
    if (isNew) entry->second = stamp(path);
    return entry->second;
  };
}

Strings derive(const std::string& path, const std::function<Strings(const std::string&)>& make,
               const Stamper& stamp) {
  const std::string record = path + ".inputs";
  const auto fresh = [&] {
    return isFile(path) ? unchangedFiles(record, "", stamp) : std::nullopt;
  };
  if (std::optional<Strings> inputs = fresh()) return *inputs;

  makeDirectories(directoryOf(path));
  const FileLock lock(path + ".lock");
  if (std::optional<Strings> inputs = fresh()) return *inputs;

  std::ignore = llvm::sys::fs::remove(record);
  const int64_t startedAt = fileClockNow();
  OutputFile output(path);
  Strings inputs = make(output.path());
  output.commit();
  recordFiles(record, inputs, startedAt, "", stamp);
  return inputs;
}

}  // namespace fatlink
