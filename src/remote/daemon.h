// The life of the helper's process.
#pragma once

#include <functional>

#include "support/socket.h"

namespace fatlink::remote {

constexpr Socket::Patience kForEver(-1);

class Service {
 public:
  virtual ~Service() = default;

  // On a thread of its own, until the client has gone. It starts with the greeting.
  virtual void serve(const Socket& client) = 0;
  // Whether it has work that no client waits for.
  virtual bool isBusy() { return false; }
  virtual bool hasWarned() = 0;
};

// Its threads would not outlive the daemon's start, so the service is made after that.
using ServiceMaker = std::function<std::unique_ptr<Service>()>;

// The calling process exits once a daemon listens at the path. The daemon serves until the socket
// is taken away, a signal arrives or no command has come for a while. It then finishes its work.
void runDaemon(const std::string& path, const ServiceMaker& make);

}  // namespace fatlink::remote
