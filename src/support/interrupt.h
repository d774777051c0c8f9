// Ctrl-C and its kin. A signal is passed on to every running child; the command then unwinds like
// any failed one, which removes its temporary files, and last the process dies of that signal.
#pragma once

namespace fatlink {

void catchInterrupts();

bool wasInterrupted();

// Throws an Error once a signal has arrived.
void stopIfInterrupted();

// Ends the process by the signal that arrived, if one did.
void dieIfInterrupted();

// While this lives, signals reach the child too.
class WatchedChild {
 public:
  explicit WatchedChild(int pid);
  WatchedChild(const WatchedChild&) = delete;
  WatchedChild& operator=(const WatchedChild&) = delete;
  ~WatchedChild();

 private:
  int pid_;
};

// The most children that may run at once.
constexpr unsigned kMaxChildren = 1024;

}  // namespace fatlink
