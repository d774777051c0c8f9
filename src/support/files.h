// Reading files, and writing them so that a failure never leaves half of one.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.h"
#include "support/text.h"

namespace llvm {
class MemoryBuffer;
}

namespace fatlink {

// A file's bytes, mapped rather than read where that is quicker. Copies share them.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  Bytes bytes() const;

 private:
  std::shared_ptr<llvm::MemoryBuffer> buffer_;
};

std::string readFile(const std::string& path);
bool isFile(const std::string& path);
void makeDirectories(const std::string& path);

// Returns whether there is now such a directory, which this user can write and no other can enter.
// One that others could write before is refused, since they may have left something in it.
bool makePrivateDirectory(const std::string& path);
std::string systemTempDirectory();
std::string absolutePath(const std::string& path);  // Does not resolve links or "..".
std::string realPath(const std::string& path);
std::string directoryOf(const std::string& path);  // "." for a bare name.
std::string fileName(const std::string& path);
std::string extensionOf(const std::string& path);  // With its dot.

// A list of any texts, for another fatlink process.
void writeArgumentList(const std::string& path, const Strings& list);
Strings readArgumentList(const std::string& path);  // Empty if it cannot be read.

// Replaces `link`, if it exists.
void makeSymlink(const std::string& target, const std::string& link);

// Writes in place: for temporary files, and for the path of an OutputFile.
void writePieces(const std::string& path, const std::vector<std::string_view>& pieces);
void writeFile(const std::string& path, std::string_view bytes);
void copyFile(const std::string& from, const std::string& to);

// Replaces the file in one step, or leaves it and its time alone if it already holds these bytes.
void updateFile(const std::string& path, std::string_view bytes);

// An output that is written aside and then renamed. Without commit() nothing changes.
class OutputFile {
 public:
  explicit OutputFile(std::string destination);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Where to write. No file is there yet.
  const std::string& path() const { return aside_; }
  void commit();
  void commitIfChanged();

 private:
  std::string destination_;
  std::string aside_;
};

// A fresh directory, removed with its contents unless it is to be kept.
class TempDir {
 public:
  // `parent` defaults to the system's directory for temporary files.
  explicit TempDir(bool keep, const std::string& parent = "");
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string file(std::string_view name) const;

 private:
  std::string path_;
  bool keep_;
};

// A file without a name, which no full disk can cut short.
class MemoryFile {
 public:
  MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  int descriptor() const { return descriptor_; }
  std::string path() const;  // By which this process and its children can open it.
  std::string contents() const;

 private:
  int descriptor_;
};

// Waits until nobody else holds the lock. It ends with the process, however that ends.
class FileLock {
 public:
  enum Kind : uint8_t {
    Required,   // Throws if it cannot be had.
    Optional,   // Goes on without it, also if its holder is suspended.
    Transient,  // Optional, and its file is removed afterwards.
  };

  explicit FileLock(std::string path, Kind kind = Required);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::string path_;
  Kind kind_;
  int file_;
};

}  // namespace fatlink
