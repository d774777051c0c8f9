// Starts and reaches the program fatlink-remote (src/remote), which talks to servers.
//
// The first command that needs it starts it, and all commands with the same settings share it. It
// keeps the network libraries out of fatlink, keeps connections between compiles, and knows for a
// whole build that a server failed.
#pragma once

#include "support/socket.h"

namespace fatlink {

// The helper greets with an empty message, and repeats that until it has the reply to a request.
// One that is silent for this long has been suspended.
constexpr Socket::Patience kLongestSilence(5000);

// The helper's path. Throws if this install lacks it.
std::string remoteHelper();

class Helper {
 public:
  // `role` is the option that starts it: --cache or --farm.
  explicit Helper(std::string role);

  // Not open if no helper runs.
  Socket find() const;
  // Throws if none can be started.
  Socket findOrStart() const;
  // Every command of a build meets such a failure, and no helper is there to remember it.
  bool isNewFailure() const;
  // The next command starts another.
  void forget() const;

 private:
  std::string role_;
  std::string path_;
  bool isPrivate_;
};

}  // namespace fatlink
