// Runs the steps of a build on a farm, one for each connection, and bounds the time that a failing
// farm can cost them.
#include <llvm/ADT/ScopeExit.h>

#include <future>

#include "remote/grpc.h"
#include "remote/grpc/execution.h"

namespace fatlink::remote {
namespace {

using namespace std::chrono_literals;

constexpr auto kFarmBeat = 250ms;
constexpr std::chrono::seconds kUsualTimeout = 30min;
// Steps may wait in the queue for as long as another one runs, and then for this long.
constexpr std::chrono::seconds kLongestStandstill = 2min;
// A farm that is out of reach, or has failed this often in a row, is left alone for a while.
constexpr unsigned kMostFailuresInARow = 3;
constexpr auto kRest = 30s;
// Many servers and proxies take no more calls on one connection.
constexpr size_t kStepsPerConnection = 100;

class FarmService : public Service {
 public:
  explicit FarmService(const GrpcSettings& settings) : server_(settings) {}

  // The lane stays taken until the client has drawn its step and gone.
  void serve(const Socket& client) override {
    const size_t lane = takeLane();
    const llvm::scope_exit leave([&] {
      const std::scoped_lock lock(mutex_);
      lanes_.erase(lane);
    });
    client.send({}, 0ms);
    std::optional<Strings> fields = client.receive(kForEver);
    if (!fields) return;
    FarmReply reply = run(client, lane, FarmRequest::ofFields(*std::exchange(fields, {})));
    reply.lane = lane;
    if (client.send(std::move(reply).fields(), kForEver)) client.receive(kForEver);
  }

  bool hasWarned() override {
    const std::scoped_lock lock(mutex_);
    return hasWarned_;
  }

 private:
  using Clock = Execution::Clock;

  size_t takeLane() {
    const std::scoped_lock lock(mutex_);
    size_t lane = 0;
    while (!lanes_.insert(lane).second) ++lane;
    return lane;
  }

  FarmReply run(const Socket& client, size_t lane, FarmRequest request) {
    if (const std::scoped_lock lock(mutex_); Clock::now() < restsUntil_)
      return {FarmReply::FarmFailed, lastFailure_};
    std::stop_source stop;
    Execution execution(server_, blobs_, 1 + (lane / kStepsPerConnection), stop.get_token(),
                        std::move(request));
    std::future<FarmReply> reply = std::async(std::launch::async, [&] { return execution.run(); });
    std::string overdue;
    while (reply.wait_for(kFarmBeat) != std::future_status::ready) {
      if (overdue.empty()) overdue = whyOverdue(execution);
      // A client that is suspended takes no beat, but only one that has gone cancels its step.
      client.send({}, 0ms);
      if (!overdue.empty() || client.hasEnded()) stop.request_stop();
    }
    try {
      FarmReply done = reply.get();
      const std::scoped_lock lock(mutex_);
      failuresInARow_ = 0;
      lastProgress_ = Clock::now();
      return done;
    } catch (const std::exception& error) {
      if (client.hasEnded()) return {};
      const auto* call = dynamic_cast<const CallFailure*>(&error);
      return noteFailure(overdue.empty() ? error.what() : overdue,
                         call != nullptr && call->code == grpc::UNAVAILABLE);
    }
  }

  std::string whyOverdue(Execution& execution) {
    const std::chrono::seconds set = server_.settings().timeout;
    const std::chrono::seconds timeout = set == 0s ? kUsualTimeout : set;
    const std::chrono::seconds standstill = std::min(timeout, kLongestStandstill);
    const auto [stage, since] = execution.stage();
    const Clock::time_point now = Clock::now();
    const std::scoped_lock lock(mutex_);
    if (stage == Execution::Stage::Running) lastProgress_ = now;
    if (stage == Execution::Stage::Running && now - since > timeout)
      return format("a step has not ended after {} s, which FATLINK_REMOTE_TIMEOUT sets",
                    timeout.count());
    if (stage == Execution::Stage::Queued && now - std::max(since, lastProgress_) > standstill)
      return format("no worker has taken a step for {} s; does one match FATLINK_REMOTE_PLATFORM?",
                    standstill.count());
    return "";
  }

  FarmReply noteFailure(const std::string& why, bool isOutOfReach) {
    const std::scoped_lock lock(mutex_);
    lastFailure_ = why;
    if (++failuresInARow_ >= kMostFailuresInARow || isOutOfReach)
      restsUntil_ = Clock::now() + kRest;
    return {FarmReply::FarmFailed, why, "", !std::exchange(hasWarned_, true)};
  }

  Server server_;
  Blobs blobs_{server_};

  std::mutex mutex_;  // Guards what follows.
  std::set<size_t> lanes_;
  Clock::time_point lastProgress_;
  Clock::time_point restsUntil_;
  unsigned failuresInARow_ = 0;
  std::string lastFailure_;
  bool hasWarned_ = false;
};

}  // namespace

ServiceMaker farmService() {
  return [settings = GrpcSettings::of(kRemoteExecutor)] {
    return std::make_unique<FarmService>(settings);
  };
}

}  // namespace fatlink::remote
