// Serves the remote cache to a build, and bounds the time that the server can cost its commands.
//
// Two accounts of seconds do that. Each starts with a few, and earns a twentieth of the time that
// passes. *Patience* pays for downloads that take longer than a healthy server would; while it is
// overdrawn, the server is left alone. *Lingering* pays for the last command's wait for uploads,
// which is what saves them where a CI job ends with the build.
#pragma once

#include <condition_variable>
#include <cstdint>

#include "remote/daemon.h"
#include "remote/transfers.h"

namespace fatlink::remote {

class CacheService : public Service {
 public:
  explicit CacheService(const CacheServer& server);

  void serve(const Socket& client) override;
  bool isBusy() override;
  bool hasWarned() override;

 private:
  using Seconds = std::chrono::duration<double>;
  using Clock = std::chrono::steady_clock;

  struct Account {
    Seconds most;
    Seconds balance;
    Clock::time_point since = Clock::now();

    Seconds& now();
  };

  Strings download(const Socket& client, const Strings& keys, std::unique_lock<std::mutex>& lock);
  void upload(std::string key, std::string entry);
  void awaitUploads(const Socket& client, Seconds most, std::unique_lock<std::mutex>& lock);
  void linger(const Socket& client, std::unique_lock<std::mutex>& lock);
  void noteFailure(std::string_view action, const std::string& why);
  void warnOnce(std::string warning);

  std::string shown_;
  std::mutex mutex_;  // Guards all but the transfers.
  std::condition_variable changed_;
  Account patience_{Seconds(5), Seconds(5)};
  Account lingering_{Seconds(60), Seconds(2)};
  size_t commands_ = 0;  // Those that are connected, and have not left.
  uint64_t bytesToUpload_ = 0;
  uint64_t failures_ = 0;   // That no command has been told of.
  std::string lostUpload_;  // Why one has failed since the last flush.
  std::string warning_;     // For the next command that gets a reply.
  bool hasWarned_ = false;

  // Apart, so that no download queues behind uploads.
  std::unique_ptr<Transfers> downloads_;
  std::unique_ptr<Transfers> uploads_;
};

}  // namespace fatlink::remote
