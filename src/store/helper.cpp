#include "store/helper.h"

#include <llvm/ADT/StringRef.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "store/directories.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"

namespace fatlink {
namespace {

// The helper takes its settings from the environment, and reads files by their paths. So other
// settings or other mounts need another helper. Only the user can see the name.
std::string nameOfHelper(const std::string& role) {
  std::error_code ignored;
  Strings settings{role, executablePath(), storeDirectory(),
                   std::filesystem::read_symlink("/proc/self/ns/mnt", ignored)};
  for (const std::string& variable : environmentOf({}))
    if (startsWithAny(variable,
                      {"FATLINK_REMOTE_", "AWS_", "HOME=", "NETRC=", "SSL_CERT_",
                       "CURL_CA_BUNDLE=", "GRPC_", "grpc_proxy=", "http_proxy=", "https_proxy=",
                       "HTTPS_PROXY=", "all_proxy=", "ALL_PROXY=", "no_proxy=", "NO_PROXY="}))
      settings.push_back(variable);
  std::ranges::sort(settings);
  return hashOf(settings).substr(0, 16);
}

}  // namespace

std::string remoteHelper() {
  std::string path = directoryOf(executablePath()) + "/fatlink-remote";
  if (!isFile(path))
    fail("this fatlink was built without libcurl; install libcurl4-openssl-dev and build it again");
  return path;
}

Helper::Helper(std::string role)
    : role_(std::move(role)),
      path_(absolutePath(
          format("{}/fatlink-{}-remote/{}", runtimeDirectory(), geteuid(), nameOfHelper(role_)))),
      isPrivate_(makePrivateDirectory(directoryOf(path_))) {}

Socket Helper::find() const {
  Socket socket = isPrivate_ ? Socket::connectTo(path_) : Socket();
  return socket.receive(kLongestSilence) ? std::move(socket) : Socket();
}

Socket Helper::findOrStart() const {
  if (!isPrivate_) fail("{} is not private to you; set FATLINK_RUNTIME_DIR", directoryOf(path_));
  Socket socket = find();
  if (socket.isOpen()) return socket;

  const FileLock lock(directoryOf(path_) + "/lock", FileLock::Optional);
  socket = find();
  if (socket.isOpen()) return socket;
  // It returns once its daemon listens.
  const Outcome start = execute({{remoteHelper(), role_, path_}}, Output::Capture);
  socket = find();
  if (socket.isOpen()) return socket;
  llvm::StringRef said = llvm::StringRef(start.output).trim();
  if (said.consume_front("fatlink: error: ")) fail("{}", said.str());
  fail("its helper does not start: {}", join(split(said, "\n"), " "));
}

bool Helper::isNewFailure() const {
  namespace fs = std::filesystem;
  constexpr std::chrono::minutes kPause(1);
  if (!isPrivate_) return true;
  const std::string mark = path_ + ".failed";
  std::error_code error;
  const bool isRecent =
      fs::last_write_time(mark, error) > fs::file_time_type::clock::now() - kPause;
  std::ofstream(mark).put('\n');
  return !isRecent;
}

void Helper::forget() const { unlink(path_.c_str()); }

}  // namespace fatlink
