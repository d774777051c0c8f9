// Gets and puts the entries of a remote cache, many at once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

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
  std::string why;    // For a failure. It holds no credentials.

  bool hasFailed() const { return kind > Missing; }
};

class Transfers {
 public:
  using Callback = std::function<void(Reply)>;

  virtual ~Transfers() = default;

  // With an entry it is an upload. `done` is called once, on another thread.
  virtual void start(std::string key, std::string entry, Callback done) = 0;
  // Ends all that has been started so far.
  virtual void abandon() = 0;
  virtual uint64_t bytesReceived() const = 0;
};

// Its settings have been checked, but it has no thread or connection until it is opened.
struct CacheServer {
  std::string shown;  // For messages.
  std::function<std::unique_ptr<Transfers>(size_t atOnce)> open;
};

// Throws if a setting is incomplete or malformed.
CacheServer httpCacheServer();

}  // namespace fatlink::remote
