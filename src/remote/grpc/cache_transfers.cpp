// A remote cache on a server of the remote API. An entry is the output of an action that nobody
// runs, whose command is the entry's key.
#include <deque>
#include <thread>

#include "action/parcel.h"
#include "remote/grpc.h"
#include "remote/grpc/action_blobs.h"
#include "store/entry.h"
#include "store/remote.h"

namespace fatlink::remote {
namespace {

constexpr std::chrono::seconds kTimeForRecord(10);

class GrpcTransfers : public Transfers {
 public:
  GrpcTransfers(const GrpcSettings& settings, size_t atOnce) : server_(settings) {
    for (size_t i = 0; i < atOnce; ++i)
      threads_.emplace_back([this](const std::stop_token& ending) { work(ending); });
  }
  GrpcTransfers(const GrpcTransfers&) = delete;
  GrpcTransfers& operator=(const GrpcTransfers&) = delete;
  ~GrpcTransfers() override { abandon(); }

  void start(std::string key, std::string entry, Callback done) override {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(
        {{stop_.get_token(), "cache"}, std::move(key), std::move(entry), std::move(done)});
    changed_.notify_one();
  }

  void abandon() final {
    const std::scoped_lock lock(mutex_);
    std::exchange(stop_, {}).request_stop();
  }

  uint64_t bytesReceived() const override { return blobs_.bytesReceived(); }

 private:
  struct Transfer {
    Errand errand;
    std::string key;
    std::string entry;
    Callback done;
  };

  void work(const std::stop_token& ending) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, ending, [&] { return !queue_.empty(); })) {
      const Transfer transfer = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      const Reply reply = replyTo(transfer);
      lock.lock();
      const std::deque<Transfer> failed =
          reply.kind == Reply::Unreachable ? std::exchange(queue_, {}) : std::deque<Transfer>();
      lock.unlock();
      transfer.done(reply);
      for (const Transfer& each : failed) each.done(reply);
      lock.lock();
    }
  }

  Reply replyTo(const Transfer& transfer) {
    try {
      ActionBlobs action =
          blobsOfAction(transfer.errand, blobs_, {"fatlink-cache-entry", transfer.key}, {});
      return transfer.entry.empty() ? get(transfer, action.action) : put(transfer, action);
    } catch (const CallFailure& failure) {
      const bool isSilent =
          failure.code == grpc::UNAVAILABLE || failure.code == grpc::DEADLINE_EXCEEDED;
      return {isSilent ? Reply::Unreachable : Reply::Refused, "", failure.what()};
    } catch (const Error& error) {
      return {Reply::Refused, "", error.what()};
    }
  }

  Reply get(const Transfer& transfer, const api::Digest& action) {
    api::GetActionResultRequest request;
    request.set_instance_name(server_.settings().instance);
    *request.mutable_action_digest() = action;
    request.add_inline_output_files(kResultFile);
    api::ActionResult result;
    const grpc::Status status =
        server_.call(transfer.errand, kTimeForRecord, [&](grpc::ClientContext& context) {
          return api::ActionCache::NewStub(server_.channel())
              ->GetActionResult(&context, request, &result);
        });
    if (status.error_code() == grpc::NOT_FOUND) return {Reply::Missing};
    server_.expectOk(status);
    std::optional<std::string> entry = result.output_files_size() == 1
                                           ? blobs_.read(transfer.errand, result.output_files(0))
                                           : std::nullopt;
    if (!entry) return {Reply::Missing};
    if (!isEntryOf(transfer.key, *entry)) fail("what it sends is not the entry that was asked for");
    return {Reply::Done, std::move(*entry)};
  }

  Reply put(const Transfer& transfer, ActionBlobs& action) {
    const api::CacheCapabilities can = server_.capabilities(transfer.errand).cache_capabilities();
    if (!can.action_cache_update_capabilities().update_enabled())
      fail("it takes no uploads with these credentials; to only read, set {}=1", kRemoteReadOnly);
    api::UpdateActionResultRequest request;
    request.set_instance_name(server_.settings().instance);
    *request.mutable_action_digest() = action.action;
    api::OutputFile& file = *request.mutable_action_result()->add_output_files();
    file.set_path(kResultFile);
    *file.mutable_digest() =
        action.all.emplace_back(blobs_.of(transfer.errand, {transfer.entry, nullptr})).digest;
    blobs_.provide(transfer.errand, action.all);
    api::ActionResult stored;
    server_.expectOk(
        server_.call(transfer.errand, kTimeForRecord, [&](grpc::ClientContext& context) {
          return api::ActionCache::NewStub(server_.channel())
              ->UpdateActionResult(&context, request, &stored);
        }));
    return {Reply::Done};
  }

  Server server_;
  Blobs blobs_{server_};

  std::mutex mutex_;  // Guards the queue, and the source of its stop tokens.
  std::condition_variable_any changed_;
  std::deque<Transfer> queue_;
  std::stop_source stop_;
  std::vector<std::jthread> threads_;
};

}  // namespace

CacheServer grpcCacheServer() {
  const GrpcSettings settings = GrpcSettings::of(kRemoteCache);
  return {settings.url,
          [=](size_t atOnce) { return std::make_unique<GrpcTransfers>(settings, atOnce); }};
}

}  // namespace fatlink::remote
