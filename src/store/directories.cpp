#include "store/directories.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace fatlink {
namespace {

// The XDG specification has an empty or a relative value ignored.
std::string userCacheDirectory() {
  std::string chosen = environmentVariable("XDG_CACHE_HOME");
  if (chosen.starts_with('/')) return chosen;
  llvm::SmallString<256> home;
  return llvm::sys::path::home_directory(home) && !home.empty() ? std::string(home) + "/.cache"
                                                                : systemTempDirectory();
}

bool canHoldCode(const std::string& directory) {
  struct statvfs system{};
  return makePrivateDirectory(directory) && statvfs(directory.c_str(), &system) == 0 &&
         (system.f_flag & ST_NOEXEC) == 0;
}

}  // namespace

std::string storeDirectory() {
  const std::string chosen = environmentVariable("FATLINK_CACHE_DIR");
  return absolutePath(chosen.empty() ? userCacheDirectory() + "/fatlink" : chosen);
}

std::string privateDirectory() {
  if (const std::string chosen = environmentVariable("FATLINK_PRIVATE_DIR"); !chosen.empty()) {
    if (canHoldCode(absolutePath(chosen))) return absolutePath(chosen);
    warn(
        "ignoring FATLINK_PRIVATE_DIR={}\n"
        "  it must be a directory that only you can write, and not be mounted with noexec",
        chosen);
  }
  for (const std::string& directory :
       {userCacheDirectory() + "/fatlink-private",
        format("{}/fatlink-private-{}", systemTempDirectory(), geteuid())})
    if (canHoldCode(directory)) return absolutePath(directory);
  return "";
}

std::string runtimeDirectory() {
  const std::string chosen = environmentVariable("FATLINK_RUNTIME_DIR");
  return chosen.empty() ? "/dev/shm" : chosen;
}

}  // namespace fatlink
