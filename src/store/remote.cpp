#include "store/remote.h"

#include "store/grpc_settings.h"
#include "support/error.h"
#include "support/process.h"

namespace fatlink {

// The message leaves the value out, since it may hold a password.
void checkRemoteUrl() {
  const std::string url = trimmedVariable(kRemoteCache);
  const size_t host = url.find("://") + 3;
  if (isGrpcUrl(url))
    GrpcSettings::of(kRemoteCache);
  else if (!url.empty() && (!startsWithAny(url, {"http://", "https://", "s3://"}) ||
                            host == url.size() || url[host] == '/'))
    fail(
        "{} takes http://HOST/PATH, https://HOST/PATH, s3://BUCKET/PREFIX, grpc://HOST:PORT or "
        "grpcs://HOST:PORT",
        kRemoteCache);
}

bool RemoteCache::isSet() { return !trimmedVariable(kRemoteCache).empty(); }

bool RemoteCache::connect(bool mayStart) {
  if (helper_) return socket_.isOpen();
  helper_.emplace("--cache");
  try {
    socket_ = mayStart ? helper_->findOrStart() : helper_->find();
  } catch (const Error& error) {
    stopIfInterrupted();
    ++failures_;
    if (helper_->isNewFailure()) warn("going on without the remote cache: {}", error.what());
  }
  return socket_.isOpen();
}

void RemoteCache::giveUp() {
  socket_ = {};
  if (wasInterrupted()) return;
  ++failures_;
  helper_->forget();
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
