// fatlink-remote, which only fatlink starts. store/helper.h says what it is for.
//
//   fatlink-remote --cache SOCKET    returns once a daemon for the remote cache listens there
//   fatlink-remote --farm SOCKET     the same for the farm
//   fatlink-remote --check           tests the remote cache, for `fatlink cache --check-remote`
#include <csignal>
#include <cstdio>
#include <future>

#include "remote/cache_service.h"
#include "remote/grpc.h"
#include "store/entry.h"
#include "store/grpc_settings.h"
#include "store/store.h"
#include "support/error.h"
#include "support/process.h"

namespace fatlink::remote {
namespace {

CacheServer cacheServer() {
  return isGrpcUrl(trimmedVariable(kRemoteCache)) ? grpcCacheServer() : httpCacheServer();
}

void check(const CacheServer& server) {
  const std::unique_ptr<Transfers> transfers = server.open(1);
  const auto transfer = [&](const std::string& key, const std::string& entry) {
    std::promise<Reply> promise;
    std::future<Reply> future = promise.get_future();
    transfers->start(key, entry, [&](Reply reply) { promise.set_value(std::move(reply)); });
    if (future.wait_for(std::chrono::seconds(10)) != std::future_status::ready)
      transfers->abandon();
    Reply reply = future.get();
    if (reply.hasFailed())
      fail("cannot {} the remote cache {}: {}", entry.empty() ? "read from" : "write to",
           server.shown, reply.why);
    return reply;
  };

  // One key serves every check, so checks leave a single entry on the server.
  const std::string key = hashOf({"check"});
  transfer(hashOf({"never written"}), "");
  const bool writes = !isSwitchedOn(kRemoteReadOnly) && !isSwitchedOn(kReadOnly);
  if (writes) transfer(key, packEntry(key, {}));
  const auto start = std::chrono::steady_clock::now();
  const bool hasIt = transfer(key, "").kind == Reply::Done;
  if (writes && !hasIt) fail("the remote cache {} takes an entry, and then lacks it", server.shown);
  std::puts(format("the remote cache {} can be read{}, in {} ms{}", server.shown,
                   writes ? " and written" : "",
                   (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1),
                   hasIt ? "" : "; no writer has run this check there, so the path may be wrong")
                .c_str());
}

void run(const Strings& arguments) {
  const std::string role = arguments.size() == 2 ? arguments[0] : "";
  if (arguments == Strings{"--check"}) return check(cacheServer());
  if (role == "--farm") return runDaemon(arguments[1], farmService());
  if (role != "--cache") fail("only fatlink runs this program");
  runDaemon(arguments[1],
            [server = cacheServer()] { return std::make_unique<CacheService>(server); });
}

}  // namespace
}  // namespace fatlink::remote

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    fatlink::remote::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fatlink: error: %s\n", error.what());
    return 1;
  }
}
