#include "store/remote.h"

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

// A helper that is silent for this long has been suspended.
constexpr Socket::Patience kLongestSilence(5000);

// The helper takes its settings from the environment, so other settings need another helper. Only
// the user can see the name, and it goes nowhere else.
std::string nameOfHelper() {
  Strings settings{executablePath(), storeDirectory()};
  for (const std::string& variable : environmentOf({}))
    if (startsWithAny(variable, {"FATLINK_REMOTE_", "AWS_", "HOME=", "NETRC=", "SSL_CERT_",
                                 "CURL_CA_BUNDLE=", "http_proxy=", "https_proxy=", "HTTPS_PROXY=",
                                 "all_proxy=", "ALL_PROXY=", "no_proxy=", "NO_PROXY="}))
      settings.push_back(variable);
  std::ranges::sort(settings);
  return hashOf(settings).substr(0, 16);
}

Socket greetedSocket(const std::string& path) {
  Socket socket = Socket::connectTo(path);
  return socket.receive(kLongestSilence) ? std::move(socket) : Socket();
}

// Every command of a build meets the same failure, and no helper is there to remember it.
bool isNewFailure(const std::string& mark) {
  namespace fs = std::filesystem;
  constexpr std::chrono::minutes kPause(1);
  std::error_code error;
  const fs::file_time_type now = fs::file_time_type::clock::now();
  const bool isRecent = fs::last_write_time(mark, error) > now - kPause;
  std::ofstream(mark).put('\n');
  return !isRecent;
}

}  // namespace

std::string remoteHelper() {
  std::string path = directoryOf(executablePath()) + "/fatlink-remote";
  if (!isFile(path))
    fail("this fatlink was built without libcurl; install libcurl4-openssl-dev and build it again");
  return path;
}

// The message leaves the value out, since it may hold a password.
void checkRemoteUrl() {
  const std::string url = trimmedVariable(kRemoteCache);
  const size_t host = url.find("://") + 3;
  if (!url.empty() && (!startsWithAny(url, {"http://", "https://", "s3://"}) ||
                       host == url.size() || url[host] == '/'))
    fail("{} takes http://HOST/PATH, https://HOST/PATH or s3://BUCKET/PREFIX", kRemoteCache);
}

bool RemoteCache::isSet() { return !trimmedVariable(kRemoteCache).empty(); }

bool RemoteCache::connect(bool mayStart) {
  if (!path_.empty()) return socket_.isOpen();
  const std::string directory = format("{}/fatlink-{}-remote", runtimeDirectory(), geteuid());
  path_ = absolutePath(format("{}/{}", directory, nameOfHelper()));
  const bool isPrivate = makePrivateDirectory(directory);
  try {
    if (!isPrivate) fail("{} is not private to you; set FATLINK_RUNTIME_DIR", directory);
    socket_ = greetedSocket(path_);
    if (socket_.isOpen() || !mayStart) return socket_.isOpen();

    const FileLock lock(directory + "/lock", FileLock::Optional);
    if (Socket::connectTo(path_).isOpen()) socket_ = greetedSocket(path_);
    if (socket_.isOpen()) return true;
    // It returns once its daemon listens.
    const Outcome start = execute({{remoteHelper(), "--serve", path_}}, Output::Capture);
    socket_ = greetedSocket(path_);
    if (!socket_.isOpen())
      fail("its helper does not start: {}", join(split(start.output, "\n"), " "));
  } catch (const Error& error) {
    stopIfInterrupted();
    ++failures_;
    if (!isPrivate || isNewFailure(path_ + ".failed"))
      warn("going on without the remote cache: {}", error.what());
  }
  return socket_.isOpen();
}

// The next command starts another helper.
void RemoteCache::giveUp() {
  socket_ = {};
  if (wasInterrupted()) return;
  ++failures_;
  unlink(path_.c_str());
  warn("going on without the remote cache: its helper has stopped");
}

Strings RemoteCache::ask(const Strings& request) {
  std::optional<Strings> reply;
  if (socket_.send(request, kLongestSilence)) do
      reply = socket_.receive(kLongestSilence);
    while (reply && reply->empty() && !wasInterrupted());
  if (!reply || reply->size() < 2) {
    giveUp();
    return {};
  }
  if (!reply->front().empty()) printWarning(reply->front());
  failures_ += std::stoull(reply->at(1));
  reply->erase(reply->begin(), reply->begin() + 2);
  return std::move(*reply);
}

Strings RemoteCache::get(const Strings& keys) {
  const std::scoped_lock lock(mutex_);
  Strings entries = connect(true) ? ask(Strings{std::string(kGetRequest)} + keys) : Strings();
  entries.resize(keys.size());
  return entries;
}

void RemoteCache::put(const std::string& key, const std::string& entry) {
  const std::scoped_lock lock(mutex_);
  if (connect(true) && !socket_.send({std::string(kPutRequest), key, entry}, kLongestSilence))
    giveUp();
}

uint64_t RemoteCache::leave() {
  const std::scoped_lock lock(mutex_);
  if (socket_.isOpen() && !wasInterrupted()) ask({std::string(kLeaveRequest)});
  socket_ = {};
  return failures_;
}

uint64_t RemoteCache::flush() {
  const std::scoped_lock lock(mutex_);
  if (connect(false)) ask({std::string(kFlushRequest)});
  return failures_;
}

}  // namespace fatlink
