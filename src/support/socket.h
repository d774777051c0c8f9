// Lists of texts over a local socket.
#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "support/text.h"

namespace fatlink {

class Socket {
 public:
  using Patience = std::chrono::milliseconds;

  // These are not open if they fail. A path may be of any length.
  static Socket connectTo(const std::string& path);
  static Socket listenAt(const std::string& path);
  Socket accept(Patience patience) const;

  Socket() = default;
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  bool isOpen() const { return descriptor_ >= 0; }
  // Whether the other end has closed.
  bool hasEnded() const;

  // Both give up if the other end closes, or does nothing for that long.
  bool send(const Strings& message, Patience patience) const;
  std::optional<Strings> receive(Patience patience) const;

 private:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  bool await(short event, Patience patience) const;
  bool read(char* bytes, size_t size, Patience patience) const;

  int descriptor_ = -1;
};

}  // namespace fatlink
