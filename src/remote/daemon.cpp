#include "remote/daemon.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "store/inputs.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace fatlink::remote {
namespace {

using namespace std::chrono_literals;

// It stays longer once it has warned, so that a pause in the build brings no second warning.
constexpr auto kIdleTime = 60s;
constexpr auto kIdleTimeAfterWarning = 10min;

// A build tool waits until all copies of its pipes are closed, and a lock lasts as long.
void closeInheritedFiles() {
  std::vector<int> files;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    files.push_back(std::stoi(entry.path().filename()));
  for (const int file : files)
    if (file > STDERR_FILENO) close(file);
}

// Each step that waits for a farm holds a connection.
void allowManyFiles() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

// The daemon has a session of its own, so that Ctrl-C and the end of a job's group spare it.
void runDaemon(const std::string& path, const ServiceMaker& make) {
  using Clock = std::chrono::steady_clock;
  closeInheritedFiles();
  allowManyFiles();
  const Socket listener = Socket::listenAt(path);
  if (!listener.isOpen()) fail("cannot listen at {}", path);
  if (daemon(/*nochdir=*/0, /*noclose=*/0) != 0) fail("cannot become a daemon");
  catchInterrupts();

  const std::unique_ptr<Service> service = make();
  const std::string own = statusOf(path);
  std::atomic<size_t> connections = 0;
  const auto isInUse = [&] { return connections != 0 || service->isBusy(); };
  for (Clock::time_point lastUsed = Clock::now(); !wasInterrupted() && statusOf(path) == own;) {
    Socket client = listener.accept(500ms);
    if (client.isOpen() || isInUse()) lastUsed = Clock::now();
    if (Clock::now() - lastUsed > (service->hasWarned() ? kIdleTimeAfterWarning : kIdleTime)) break;
    if (!client.isOpen()) continue;
    ++connections;
    std::thread([&, socket = std::move(client)] {
      service->serve(socket);
      --connections;
    }).detach();
  }
  if (statusOf(path) == own) unlink(path.c_str());
  while (isInUse()) std::this_thread::sleep_for(10ms);
}

}  // namespace fatlink::remote
