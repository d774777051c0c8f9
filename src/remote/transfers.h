// Gets and puts entries over HTTP, many at once, on a thread of its own.
#pragma once

#include <curl/curl.h>

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "remote/server_address.h"

namespace fatlink::remote {

struct Reply {
  enum Kind : uint8_t {
    Done,
    Missing,
    Refused,      // The server has answered, and not with what was asked for.
    Unreachable,  // There was no answer.
  };

  Kind kind = Unreachable;
  std::string entry;  // That of a download, which is known to be whole.
  std::string why;    // For a failure. It holds nothing that the server or the user has chosen.

  bool hasFailed() const { return kind > Missing; }
};

class Transfers {
 public:
  using Callback = std::function<void(Reply)>;

  Transfers(ServerAddress address, size_t atOnce);
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers();

  // With an entry it is an upload. `done` is called once, on another thread.
  void start(std::string key, std::string entry, Callback done);

  // Ends all that has been started so far.
  void abandon();

  uint64_t bytesReceived() const { return received_; }

 private:
  struct Transfer;

  void run();
  void begin(std::unique_ptr<Transfer> transfer);
  void finish(CURL* handle, CURLcode code);
  void failAll(const Reply& reply, bool evenRunning);

  ServerAddress address_;
  size_t atOnce_;
  CURLM* multi_;
  std::map<CURL*, std::unique_ptr<Transfer>> running_;  // The thread's own.
  std::atomic<uint64_t> received_ = 0;
  std::atomic<bool> isAbandoned_ = false;
  std::atomic<bool> isEnding_ = false;

  std::mutex mutex_;  // Guards the queue.
  std::deque<std::unique_ptr<Transfer>> queue_;
  std::thread thread_;
};

}  // namespace fatlink::remote
