// proc(5) describes the files.
#include "support/process_tree.h"

#include <llvm/Support/MemoryBuffer.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "support/error.h"
#include "support/text.h"

namespace fatlink {
namespace {

// Parents come first. Each is sent `signal` before its children are listed, so with SIGSTOP none
// can start a child unseen.
std::vector<int> processTree(int root, int signal = 0) {
  std::vector<int> all{root};
  for (size_t i = 0; i < all.size(); ++i) {
    if (signal != 0) kill(all[i], signal);
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(format("/proc/{}/task", all[i]), gone), end;
         !gone && thread != end; thread.increment(gone))
      for (const std::string& child : split(readKernelFile(thread->path() / "children"), " \n"))
        all.push_back(std::stoi(child));
  }
  return all;
}

}  // namespace

std::string readKernelFile(const std::string& path) {
  const auto buffer = llvm::MemoryBuffer::getFileAsStream(path);
  return buffer ? (*buffer)->getBuffer().str() : "";
}

ProcessState stateOfProcess(int pid) {
  const std::string text = readKernelFile(format("/proc/{}/stat", pid));
  const auto [start, rest] = llvm::StringRef(text).rsplit(')');
  const Strings fields = split(rest.str(), " ");
  constexpr size_t kResidentPages = 21;
  if (fields.size() <= kResidentPages) return {};
  return {start.split('(').second.str(), std::stoi(fields[1]), fields[0] == "T",
          std::stoull(fields[kResidentPages]) * getpagesize()};
}

std::vector<int> ancestors() {
  std::vector<int> all;
  for (int pid = getppid(); pid > 0; pid = stateOfProcess(pid).parent) all.push_back(pid);
  return all;
}

ProcessState stateOfTree(int root) {
  ProcessState all;
  for (const int pid : processTree(root)) {
    const ProcessState state = stateOfProcess(pid);
    all.residentBytes += state.residentBytes;
    all.isStopped |= state.isStopped;
  }
  return all;
}

// A compiler's driver removes its temporary files on SIGTERM. No process may be left afterwards, or
// it could write into the files of the next run.
void endTree(int root) {
  std::vector<int> alive = processTree(root, SIGSTOP);
  for (const int signal : {SIGTERM, SIGCONT})
    for (const int pid : alive) kill(pid, signal);
  for (int i = 0; i < 100 && !alive.empty(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    std::erase_if(alive, [](int pid) { return stateOfProcess(pid).residentBytes == 0; });
  }
  for (const int survivor : alive)
    for (const int pid : processTree(survivor, SIGSTOP)) kill(pid, SIGKILL);
}

uint64_t ownPrivateBytes() {
  const Strings pages = split(readKernelFile("/proc/self/statm"), " ");
  return pages.size() < 3 ? 0 : (std::stoull(pages[1]) - std::stoull(pages[2])) * getpagesize();
}

// A line reads "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF".
bool isLockedByStoppedProcess(int file) {
  struct stat status{};
  fstat(file, &status);
  for (const std::string& line : split(readKernelFile("/proc/locks"), "\n"))
    if (const Strings fields = split(line, " ");
        fields.size() > 5 && fields[1] == "FLOCK" &&
        fields[5].ends_with(format(":{}", status.st_ino)) &&
        stateOfProcess(std::stoi(fields[4])).isStopped)
      return true;
  return false;
}

}  // namespace fatlink
