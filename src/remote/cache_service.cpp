#include "remote/cache_service.h"

#include "store/remote.h"
#include "support/error.h"

namespace fatlink::remote {
namespace {

using namespace std::chrono_literals;

constexpr size_t kDownloadsAtOnce = 32;
constexpr size_t kUploadsAtOnce = 32;
constexpr uint64_t kMostBytesToUpload = uint64_t{1} << 30;
constexpr double kShareEarned = 0.05;

// What a healthy server may take for the downloads of one request.
constexpr auto kFreeWait = 500ms;
constexpr double kFreeBytesPerSecond = 500'000;
// So that a server which refuses at once is not asked for ever.
constexpr auto kCostOfRefusal = 100ms;
constexpr auto kOverdraft = 2s;

}  // namespace

CacheService::Seconds& CacheService::Account::now() {
  const Clock::time_point last = std::exchange(since, Clock::now());
  return balance = std::min<Seconds>(most, balance + kShareEarned * (since - last));
}

CacheService::CacheService(const CacheServer& server)
    : shown_(server.shown),
      downloads_(server.open(kDownloadsAtOnce)),
      uploads_(server.open(kUploadsAtOnce)) {}

void CacheService::warnOnce(std::string warning) {
  if (!std::exchange(hasWarned_, true)) warning_ = std::move(warning);
}

void CacheService::noteFailure(std::string_view action, const std::string& why) {
  ++failures_;
  warnOnce(
      format("cannot {} the remote cache {}: {}\n  the build goes on, and 'fatlink cache "
             "--check-remote' tests the set-up",
             action, shown_, why));
}

Strings CacheService::download(const Socket& client, const Strings& keys,
                               std::unique_lock<std::mutex>& lock) {
  const Seconds allowed = patience_.now();
  if (allowed < 0s) return {};

  struct Batch {
    Strings entries;
    size_t left;
    bool wasRefused = false;
  };
  const auto batch = std::make_shared<Batch>(Batch{Strings(keys.size()), keys.size()});
  const Clock::time_point start = Clock::now();
  const uint64_t before = downloads_->bytesReceived();
  for (size_t i = 0; i < keys.size(); ++i)
    downloads_->start(keys[i], "", [this, batch, i](Reply reply) {
      const std::scoped_lock own(mutex_);
      if (reply.hasFailed()) noteFailure("read from", reply.why);
      batch->wasRefused |= reply.kind == Reply::Refused;
      batch->entries[i] = std::move(reply.entry);
      if (--batch->left == 0) changed_.notify_all();
    });

  const auto excess = [&]() -> Seconds {
    const Seconds earned((downloads_->bytesReceived() - before) / kFreeBytesPerSecond);
    return std::max<Seconds>(0s, Clock::now() - start - kFreeWait - earned);
  };
  while (!changed_.wait_for(lock, kHelperBeat, [&] { return batch->left == 0; })) {
    client.send({}, 0ms);
    if (excess() <= allowed) continue;
    patience_.now() = -kOverdraft;
    downloads_->abandon();
  }
  // Commands that wait side by side lose the build the time only once.
  const Seconds cost = (excess() + (batch->wasRefused ? kCostOfRefusal : 0ms)) / commands_;
  Seconds& left = patience_.now();
  if (left >= cost) {
    left -= cost;
  } else if (left >= 0s) {
    left = -kOverdraft;
    noteFailure("read from", "it is too slow");
  }
  return std::move(batch->entries);
}

void CacheService::upload(std::string key, std::string entry) {
  const size_t size = entry.size();
  const auto lose = [this](const std::string& why) { noteFailure("write to", lostUpload_ = why); };
  if (patience_.now() < 0s || bytesToUpload_ + size > kMostBytesToUpload)
    return lose("it is too slow, or has failed too often");
  bytesToUpload_ += size;
  uploads_->start(std::move(key), std::move(entry), [=, this](const Reply& reply) {
    const std::scoped_lock lock(mutex_);
    if (reply.hasFailed()) lose(reply.why);
    bytesToUpload_ -= size;
    if (bytesToUpload_ == 0) changed_.notify_all();
  });
}

void CacheService::awaitUploads(const Socket& client, Seconds most,
                                std::unique_lock<std::mutex>& lock) {
  const Clock::time_point start = Clock::now();
  const auto isOver = [&] { return bytesToUpload_ == 0 || Clock::now() - start >= most; };
  while (!changed_.wait_for(lock, kHelperBeat, isOver)) client.send({}, 0ms);
}

// While another command runs, the build is not over. One that starts meanwhile takes over too.
void CacheService::linger(const Socket& client, std::unique_lock<std::mutex>& lock) {
  const Clock::time_point start = Clock::now();
  const Seconds most = patience_.now() < 0s ? 0s : lingering_.now();
  while (bytesToUpload_ != 0 && commands_ == 0 && Clock::now() - start < most) {
    awaitUploads(client, kHelperBeat, lock);
    client.send({}, 0ms);
  }
  lingering_.now() -= Clock::now() - start;
  if (bytesToUpload_ != 0 && commands_ == 0)
    warnOnce(
        format("uploads to the remote cache {} are slow, and go on in the background\n  where "
               "the machine ends with the build, run 'fatlink cache --flush' after it",
               shown_));
}

void CacheService::serve(const Socket& client) {
  {
    const std::scoped_lock lock(mutex_);
    ++commands_;
  }
  client.send({}, 0ms);
  bool hasLeft = false;
  while (std::optional<Strings> request = client.receive(kForEver)) {
    std::unique_lock lock(mutex_);
    const std::string name = request->empty() ? "" : request->front();
    if (name == kPutRequest && request->size() == 3) {
      upload(std::move(request->at(1)), std::move(request->at(2)));
      continue;
    }
    Strings reply;
    if (name == kGetRequest && !hasLeft) {
      reply = download(client, {request->begin() + 1, request->end()}, lock);
    } else if (name == kLeaveRequest && !std::exchange(hasLeft, true)) {
      --commands_;
      linger(client, lock);
    } else if (name == kFlushRequest) {
      awaitUploads(client, Seconds::max(), lock);
      if (!lostUpload_.empty())
        warning_ = format("some uploads to the remote cache {} were lost: {}", shown_,
                          std::exchange(lostUpload_, ""));
    }
    reply.insert(reply.begin(),
                 {std::exchange(warning_, ""), std::to_string(std::exchange(failures_, 0))});
    lock.unlock();
    client.send(reply, kForEver);
  }
  const std::scoped_lock lock(mutex_);
  commands_ -= hasLeft ? 0 : 1;
}

bool CacheService::isBusy() {
  const std::scoped_lock lock(mutex_);
  return bytesToUpload_ != 0;
}

bool CacheService::hasWarned() {
  const std::scoped_lock lock(mutex_);
  return hasWarned_;
}

}  // namespace fatlink::remote
