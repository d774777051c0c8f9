#include "support/socket.h"

#include <fcntl.h>
#include <llvm/Support/Errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// An address holds about a hundred characters, so it names the directory by a descriptor.
int openSocket(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const int directory = open(directoryOf(path).c_str(), O_PATH | O_CLOEXEC);
  sockaddr_un address{.sun_family = AF_UNIX};
  format("/proc/self/fd/{}/{}", directory, fileName(path))
      .copy(address.sun_path, sizeof address.sun_path - 1);
  int result = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (attach(result, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    close(std::exchange(result, -1));
  close(directory);
  return result;
}

}  // namespace

Socket Socket::connectTo(const std::string& path) { return Socket(openSocket(path, connect)); }

Socket Socket::listenAt(const std::string& path) {
  unlink(path.c_str());
  Socket bound(openSocket(path, bind));
  return listen(bound.descriptor_, SOMAXCONN) == 0 ? std::move(bound) : Socket();
}

Socket Socket::accept(Patience patience) const {
  return Socket(await(POLLIN, patience)
                    ? accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)
                    : -1);
}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Socket::~Socket() {
  if (isOpen()) close(descriptor_);
}

bool Socket::await(short event, Patience patience) const {
  pollfd wanted{descriptor_, event, 0};
  return isOpen() && llvm::sys::RetryAfterSignal(-1, poll, &wanted, 1, patience.count()) > 0;
}

bool Socket::hasEnded() const { return await(POLLRDHUP, Patience(0)); }

bool Socket::send(const Strings& message, Patience patience) const {
  std::string bytes = packList(message);
  const uint64_t size = bytes.size();
  bytes.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  for (std::string_view rest = bytes; !rest.empty();) {
    if (!await(POLLOUT, patience)) return false;
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent <= 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

bool Socket::read(char* bytes, size_t size, Patience patience) const {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        await(POLLIN, patience) ? recv(descriptor_, bytes + done, size - done, 0) : 0;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

std::optional<Strings> Socket::receive(Patience patience) const {
  uint64_t size = 0;
  if (!read(reinterpret_cast<char*>(&size), sizeof size, patience)) return std::nullopt;
  std::string bytes(size, '\0');
  return read(bytes.data(), size, patience) ? unpackList(bytes) : std::nullopt;
}

}  // namespace fatlink
