#include "support/interrupt.h"

#include <array>
#include <atomic>
#include <csignal>

#include "support/error.h"

namespace fatlink {
namespace {

std::atomic<int> arrivedSignal;
std::array<std::atomic<int>, kMaxChildren> children;

void onSignal(int signal) {
  arrivedSignal = signal;
  for (const std::atomic<int>& child : children)
    if (const int pid = child; pid != 0) kill(pid, signal);
}

void replaceChild(int from, int to) {
  for (std::atomic<int>& child : children)
    if (int expected = from; child.compare_exchange_strong(expected, to)) return;
}

}  // namespace

void catchInterrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = onSignal;
    sigaction(signal, &action, nullptr);
  }
}

bool wasInterrupted() { return arrivedSignal != 0; }

void stopIfInterrupted() {
  if (wasInterrupted()) fail("interrupted");
}

void dieIfInterrupted() {
  if (arrivedSignal == 0) return;
  std::signal(arrivedSignal, SIG_DFL);
  std::raise(arrivedSignal);
}

WatchedChild::WatchedChild(int pid) : pid_(pid) {
  replaceChild(0, pid_);
  if (arrivedSignal != 0) kill(pid_, arrivedSignal);
}

WatchedChild::~WatchedChild() { replaceChild(pid_, 0); }

}  // namespace fatlink
