#include "support/files.h"

#include <fcntl.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "support/error.h"
#include "support/interrupt.h"
#include "support/process_tree.h"

namespace fatlink {
namespace fs = llvm::sys::fs;

namespace {

void checkFile(std::error_code error, std::string_view action, std::string_view path) {
  if (error) fail("cannot {} {}: {}", action, path, error.message());
}

// A device or a pipe, such as /dev/null, must be written to and never renamed over.
bool isSpecial(const std::string& path) {
  bool special = false;
  return !fs::is_other(path, special) && special;
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  auto buffer =
      llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  checkFile(buffer.getError(), "read", path);
  buffer_ = std::move(*buffer);
}

Bytes MappedFile::bytes() const { return {buffer_->getBuffer(), buffer_}; }

std::string readFile(const std::string& path) { return std::string(MappedFile(path).bytes()); }

// The form is that of /proc/PID/cmdline, whose size is not known ahead.
void writeArgumentList(const std::string& path, const Strings& list) {
  std::string text;
  for (const std::string& item : list) text.append(item) += '\0';
  writeFile(path, text);
}

Strings readArgumentList(const std::string& path) {
  const auto buffer = llvm::MemoryBuffer::getFileAsStream(path);
  Strings list;
  for (llvm::StringRef item, rest = buffer ? (*buffer)->getBuffer() : ""; !rest.empty();) {
    std::tie(item, rest) = rest.split('\0');
    list.emplace_back(item);
  }
  return list;
}

bool isFile(const std::string& path) { return fs::is_regular_file(path); }

void makeDirectories(const std::string& path) {
  checkFile(fs::create_directories(path, /*IgnoreExisting=*/true, fs::all_all),
            "create the directory", path);
}

bool makePrivateDirectory(const std::string& path) {
  std::ignore = fs::create_directories(directoryOf(path), /*IgnoreExisting=*/true, fs::all_all);
  mkdir(path.c_str(), S_IRWXU);
  struct stat link{};
  struct stat status{};
  return lstat(path.c_str(), &link) == 0 && link.st_uid == geteuid() &&
         stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         S_ISDIR(status.st_mode) &&
         ((status.st_mode & (S_IRWXG | S_IRWXO)) == 0 ||
          ((status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && chmod(path.c_str(), S_IRWXU) == 0)) &&
         access(path.c_str(), W_OK) == 0;
}

std::string systemTempDirectory() {
  llvm::SmallString<256> directory;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, directory);
  return std::string(directory);
}

std::string absolutePath(const std::string& path) {
  llvm::SmallString<256> result(path);
  checkFile(fs::make_absolute(result), "locate", path);
  llvm::sys::path::remove_dots(result);
  return std::string(result);
}

std::string realPath(const std::string& path) {
  llvm::SmallString<256> result;
  checkFile(fs::real_path(path, result), "locate", path);
  return std::string(result);
}

std::string directoryOf(const std::string& path) {
  const llvm::StringRef parent = llvm::sys::path::parent_path(path);
  return parent.empty() ? "." : parent.str();
}

std::string fileName(const std::string& path) { return llvm::sys::path::filename(path).str(); }

std::string extensionOf(const std::string& path) { return llvm::sys::path::extension(path).str(); }

void makeSymlink(const std::string& target, const std::string& link) {
  unlink(link.c_str());
  if (symlink(target.c_str(), link.c_str()) != 0)
    checkFile(llvm::errnoAsErrorCode(), "write", link);
}

void writePieces(const std::string& path, const std::vector<std::string_view>& pieces) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  checkFile(error, "write", path);
  for (const std::string_view piece : pieces) stream << piece;
  stream.close();
  error = stream.error();
  stream.clear_error();
  checkFile(error, "write", path);
}

void writeFile(const std::string& path, std::string_view bytes) { writePieces(path, {bytes}); }

void copyFile(const std::string& from, const std::string& to) {
  writeFile(to, MappedFile(from).bytes());
}

void updateFile(const std::string& path, std::string_view bytes) {
  if (isFile(path) && MappedFile(path).bytes() == bytes) return;
  OutputFile output(path);
  writeFile(output.path(), bytes);
  output.commit();
}

OutputFile::OutputFile(std::string destination) : destination_(std::move(destination)) {
  if (fs::is_directory(destination_)) fail("cannot write {}: it is a directory", destination_);
  if (!fs::is_directory(directoryOf(destination_)))
    fail("cannot write {}: its directory does not exist", destination_);
  llvm::SmallString<256> name;
  fs::createUniquePath(".fatlink-%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
  const std::string directory =
      isSpecial(destination_) ? systemTempDirectory() : directoryOf(destination_);
  aside_ = absolutePath(directory) + "/" + name.c_str();
}

OutputFile::~OutputFile() {
  std::ignore = fs::remove(aside_);
  if (!wasInterrupted()) return;
  // clang and lld write aside too, under a name made from ours, and may die before removing it.
  const llvm::StringRef stem = llvm::StringRef(aside_).rsplit('.').first;
  std::error_code error;
  for (fs::directory_iterator entry(llvm::sys::path::parent_path(aside_), error), end;
       !error && entry != end; entry.increment(error))
    if (llvm::sys::path::filename(entry->path()).starts_with(llvm::sys::path::filename(stem)))
      std::ignore = fs::remove(entry->path());
}

void OutputFile::commit() {
  stopIfInterrupted();
  if (isSpecial(destination_)) return copyFile(aside_, destination_);
  checkFile(fs::rename(aside_, destination_), "write", destination_);
}

void OutputFile::commitIfChanged() {
  if (isFile(destination_) && MappedFile(destination_).bytes() == MappedFile(aside_).bytes())
    return;
  commit();
}

// LLVM's function for this would replace each % in the parent's path too.
TempDir::TempDir(bool keep, const std::string& parent) : keep_(keep) {
  const std::string directory = absolutePath(parent.empty() ? systemTempDirectory() : parent);
  path_ = directory + "/fatlink-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr)
    checkFile(llvm::errnoAsErrorCode(), "create a temporary directory in", directory);
}

TempDir::~TempDir() {
  // LLVM's remove_directories() would leave named pipes, and the directory with them.
  if (std::error_code ignored; keep_)
    llvm::errs() << "fatlink: kept temporary files in " << path_ << "\n";
  else
    std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::file(std::string_view name) const { return format("{}/{}", path_, name); }

MemoryFile::MemoryFile() : descriptor_(memfd_create("fatlink", MFD_CLOEXEC)) {
  if (descriptor_ < 0) checkFile(llvm::errnoAsErrorCode(), "create", "a file in memory");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::string MemoryFile::path() const {
  return format("{}/fd/{}", realPath("/proc/self"), descriptor_);
}

std::string MemoryFile::contents() const {
  const auto buffer = llvm::MemoryBuffer::getOpenFile(descriptor_, "", -1, false);
  checkFile(buffer.getError(), "read", "a file in memory");
  return (*buffer)->getBuffer().str();
}

FileLock::FileLock(std::string path, Kind kind)
    : path_(std::move(path)),
      kind_(kind),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (file_ >= 0 && kind != Required) {
    constexpr std::chrono::microseconds kLongestPause(20'000);
    for (std::chrono::microseconds pause(100);
         flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         pause = std::min(2 * pause, kLongestPause)) {
      if (kind == Transient) stopIfInterrupted();
      if (pause == kLongestPause && (wasInterrupted() || isLockedByStoppedProcess(file_))) break;
      std::this_thread::sleep_for(pause);
    }
    return;
  }
  if (file_ >= 0 && flock(file_, LOCK_EX) == 0) return;
  const std::error_code error = llvm::errnoAsErrorCode();
  stopIfInterrupted();
  if (kind == Required) checkFile(error, "lock", path_);
}

FileLock::~FileLock() {
  if (kind_ == Transient) unlink(path_.c_str());
  if (file_ >= 0) close(file_);
}

}  // namespace fatlink
