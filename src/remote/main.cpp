// fatlink-remote, which only fatlink starts. store/remote.h says what it is for.
//
//   fatlink-remote --serve SOCKET    returns once a daemon listens there
//   fatlink-remote --check           tests the set-up, for `fatlink cache --check-remote`
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <future>

#include "remote/service.h"
#include "store/entry.h"
#include "store/store.h"
#include "support/error.h"
#include "support/process.h"

namespace fatlink::remote {
namespace {

// A build tool waits until all copies of its pipes are closed, and a lock lasts as long.
void closeInheritedFiles() {
  std::vector<int> files;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    files.push_back(std::stoi(entry.path().filename()));
  for (const int file : files)
    if (file > STDERR_FILENO) close(file);
}

// The daemon has a session of its own, so that Ctrl-C and the end of a job's group spare it.
int serve(const ServerAddress& address, const std::string& path) {
  closeInheritedFiles();
  const Socket listener = Socket::listenAt(path);
  if (!listener.isOpen()) fail("cannot listen at {}", path);
  if (daemon(/*nochdir=*/0, /*noclose=*/0) != 0) fail("cannot become a daemon");
  catchInterrupts();
  Service(address).run(listener, path);
  return 0;
}

int check(const ServerAddress& address) {
  Transfers transfers(address, 1);
  const auto transfer = [&](const std::string& key, const std::string& entry) {
    std::promise<Reply> promise;
    std::future<Reply> future = promise.get_future();
    transfers.start(key, entry, [&](Reply reply) { promise.set_value(std::move(reply)); });
    if (future.wait_for(std::chrono::seconds(10)) != std::future_status::ready) transfers.abandon();
    Reply reply = future.get();
    if (reply.hasFailed())
      fail("cannot {} the remote cache {}: {}", entry.empty() ? "read from" : "write to",
           address.shown, reply.why);
    return reply;
  };

  // One key serves every check, so checks leave a single entry on the server.
  const std::string key = hashOf({"check"});
  transfer(hashOf({"never written"}), "");
  const bool writes = !isSwitchedOn(kRemoteReadOnly) && !isSwitchedOn(kReadOnly);
  if (writes) transfer(key, packEntry(key, {}));
  const auto start = std::chrono::steady_clock::now();
  const bool hasIt = transfer(key, "").kind == Reply::Done;
  if (writes && !hasIt)
    fail("the remote cache {} takes an entry, and then lacks it", address.shown);
  std::puts(format("the remote cache {} can be read{}, in {} ms{}", address.shown,
                   writes ? " and written" : "",
                   (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1),
                   hasIt ? "" : "; no writer has run this check there, so the path may be wrong")
                .c_str());
  return 0;
}

}  // namespace
}  // namespace fatlink::remote

int main(int argc, char** argv) {
  using namespace fatlink;
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const Strings arguments(argv + 1, argv + argc);
    const bool serves = arguments.size() == 2 && arguments[0] == "--serve";
    if (!serves && arguments != Strings{"--check"}) fail("only fatlink runs this program");
    const remote::ServerAddress address = remote::ServerAddress::ofEnvironment();
    curl_global_init(CURL_GLOBAL_DEFAULT);
    return serves ? remote::serve(address, arguments[1]) : remote::check(address);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fatlink: error: %s\n", error.what());
    return 1;
  }
}
