#include "support/installation.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace fatlink {

std::string version() { return FATLINK_VERSION; }

std::string executablePath() { return llvm::sys::fs::getMainExecutable("fatlink", nullptr); }

std::string sharedData(const std::string& name) {
  std::string path = directoryOf(directoryOf(executablePath())) + "/share/fatlink/" + name;
  if (!llvm::sys::fs::exists(path)) fail("this install of fatlink is incomplete: no {}", path);
  return path;
}

std::string cacheDirectory() {
  std::string path = environmentVariable("FATLINK_CACHE_DIR");
  if (llvm::SmallString<256> base; path.empty() && llvm::sys::path::cache_directory(base))
    path = std::string(base) + "/fatlink";
  if (path.empty() || llvm::sys::fs::create_directories(path))
    fail("cannot create the cache folder '{}'\n  set FATLINK_CACHE_DIR to a writable folder", path);
  return absolutePath(path);
}

}  // namespace fatlink
