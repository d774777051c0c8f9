// A seccomp filter holds up each system call that takes a path, until this process has noted the
// path (seccomp_unotify(2)). The filter binds one thread and the processes that it starts.
#include "store/file_watch.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <future>
#include <map>

#include "store/inputs.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

struct PathCall {
  unsigned number;
  int path;        // The argument's position. One at 1 follows a directory's descriptor.
  int flags = -1;  // That of open()'s flags.
};

constexpr PathCall kPathCalls[] = {
#ifdef SYS_open
    {SYS_open, 0, 1},    {SYS_stat, 0},       {SYS_lstat, 0},      {SYS_access, 0},
    {SYS_readlink, 0},
#endif
    {SYS_openat, 1, 2},  {SYS_statx, 1},      {SYS_newfstatat, 1}, {SYS_faccessat, 1},
    {SYS_faccessat2, 1}, {SYS_readlinkat, 1}, {SYS_execve, 0},     {SYS_chdir, 0}};

// The last flag does nothing here. A kernel that knows it can also let a call go on.
int listenToThisThread() {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const PathCall& call : kPathCalls) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
              SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH, &program));
}

// The text may end just before a page that is not there, so each page is asked for by itself.
std::optional<std::string> textAt(int process, uint64_t address) {
  constexpr size_t kPage = 4096;
  std::array<char, kPage> bytes{};
  const size_t first = kPage - (address % kPage);
  const iovec own{bytes.data(), kPage - 1};
  const std::array<iovec, 2> theirs{{{std::bit_cast<void*>(address), first},
                                     {std::bit_cast<void*>(address + first), kPage - first}}};
  if (process_vm_readv(process, &own, 1, theirs.data(), theirs.size(), 0) <= 0) return std::nullopt;
  return bytes.data();
}

// A directory's entries count only if it was listed, which a final slash stands for.
std::string stateOf(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return "";
  std::error_code error;
  std::string link =
      S_ISLNK(status.st_mode) ? std::filesystem::read_symlink(path, error).string() + " " : "";
  if (!link.empty() && stat(path.c_str(), &status) != 0) return link;
  return link + (S_ISDIR(status.st_mode) && !path.ends_with('/') ? std::to_string(status.st_ino)
                                                                 : statusOf(path));
}

class Watcher {
 public:
  void note(const seccomp_notif& request) {
    const auto* call = std::ranges::find(kPathCalls, request.data.nr, &PathCall::number);
    const auto& arguments = request.data.args;
    const std::optional<std::string> path = textAt(request.pid, arguments[call->path]);
    if (path && isIgnored(*path)) return;
    const uint64_t flags = call->flags < 0 ? 0 : arguments[call->flags];
    isComplete_ &=
        path && call->number != SYS_chdir && !startsWithAny(*path, {"/dev/", "/sys/"}) &&
        (call->path == 0 || path->starts_with('/') || static_cast<int>(arguments[0]) == AT_FDCWD);
    const std::string name = path.value_or("") + ((flags & O_DIRECTORY) != 0 ? "/" : "");
    if (!states_.contains(name)) states_[name] = stateOf(name);
    if ((flags & O_ACCMODE) != O_RDONLY) written_.push_back(name);
  }

  Strings result() const {
    Strings list;
    for (const auto& [path, state] : states_)
      if (!wasTemporary(path)) append(list, {path, state});
    const bool writes =
        !std::ranges::all_of(written_, std::bind_front(&Watcher::wasTemporary, this));
    return isComplete_ && !writes ? list : Strings();
  }

 private:
  // What every program looks at.
  bool isIgnored(const std::string& path) const {
    return path.empty() || path == "." || path == directory_ || path == temporary_ ||
           (path.starts_with("/proc/") && path.find("/cwd/") == std::string::npos) ||
           startsWithAny(path, {"/dev/null", "/dev/tty", "/dev/urandom", "/sys/kernel/mm/",
                                "/sys/devices/system/", "/sys/fs/"});
  }

  // The work's own directories are gone when it ends.
  bool wasTemporary(const std::string& path) const {
    return path.starts_with(temporary_ + "/fatlink-") &&
           stateOf(path.substr(0, path.find('/', temporary_.size() + 1))).empty();
  }

  std::string directory_ = absolutePath(".");
  std::string temporary_ = absolutePath(systemTempDirectory());
  std::map<std::string, std::string> states_;
  Strings written_;
  bool isComplete_ = true;
};

}  // namespace

std::optional<Strings> watchFiles(const std::function<void()>& work) {
  Watcher watcher;
  std::promise<int> listening;
  std::future<int> listened = listening.get_future();
  std::future<void> worker = std::async(std::launch::async, [&] {
    const int own = listenToThisThread();
    listening.set_value(own);
    if (own >= 0) work();
  });
  const int listener = listened.get();
  if (listener < 0) return std::nullopt;

  while (worker.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    seccomp_notif request{};
    if (pollfd wanted{listener, POLLIN, 0};
        poll(&wanted, 1, 1) <= 0 || wanted.revents != POLLIN ||
        ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0)
      continue;
    watcher.note(request);
    seccomp_notif_resp response{.id = request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
  close(listener);
  worker.get();
  return watcher.result();
}

bool areUnchanged(const Strings& watched) {
  for (size_t i = 0; i + 1 < watched.size(); i += 2)
    if (stateOf(watched[i]) != watched[i + 1]) return false;
  return !watched.empty();
}

}  // namespace fatlink
