// The kernel's admin guide describes the files, in "Control Group v2" and "Control Groups version
// 1".
#include "admission/machine.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/xxhash.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "support/error.h"
#include "support/interrupt.h"
#include "support/process_tree.h"
#include "support/sizes.h"
#include "support/text.h"

namespace fatlink {
namespace {

// Gives 0 for "max" and -1, by which a group says that it has no limit.
uint64_t leadingNumber(llvm::StringRef text) {
  uint64_t number = 0;
  return text.ltrim().consumeInteger(10, number) ? 0 : number;
}

uint64_t numberAfter(const std::string& lines, std::string_view name) {
  return leadingNumber(llvm::StringRef("\n" + lines).split(format("\n{}", name)).second);
}

// The directories of this process's group and of all above it, in both versions. A container may
// see only its own group, at the root.
Strings groupsWith(const std::string& controller) {
  Strings directories;
  for (const std::string& line : split(readKernelFile("/proc/self/cgroup"), "\n")) {
    const auto [controllers, path] = llvm::StringRef(line).split(':').second.split(':');
    if (!controllers.empty() && !contains(split(controllers.str(), ","), controller)) continue;
    std::filesystem::path directory = "/sys/fs/cgroup";
    if (!controllers.empty()) directory /= controller;
    directories.push_back(directory);
    for (const std::string& part : split(path.str(), "/")) directories.push_back(directory /= part);
  }
  return directories;
}

// Two containers call their own groups by one path.
std::string identityOfGroup(const std::string& directory) {
  struct stat status{};
  stat(directory.c_str(), &status);
  return format(" {}", status.st_ino);
}

struct Processors {
  unsigned count = kMaxChildren;
  std::string identity;
};

Processors findProcessors() {
  Processors found;
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    found = {static_cast<unsigned>(CPU_COUNT(&allowed)),
             {reinterpret_cast<const char*>(&allowed), sizeof allowed}};
  for (const std::string& group : groupsWith("cpu")) {
    const Strings words =
        split(readKernelFile(group + "/cpu.max") + readKernelFile(group + "/cpu.cfs_quota_us") +
                  readKernelFile(group + "/cpu.cfs_period_us"),
              " \n");
    if (words.size() != 2 || leadingNumber(words[0]) == 0) continue;
    found.count = std::min<uint64_t>(
        found.count, llvm::divideCeil(leadingNumber(words[0]), leadingNumber(words[1])));
    found.identity += identityOfGroup(group);
  }
  return found;
}

const Processors& processors() {
  static const Processors found = findProcessors();
  return found;
}

struct MemoryGroup {
  std::string directory;
  uint64_t limit;
  bool isVersion1;

  // The kernel drops the pages of files, and its own caches, before it kills a process.
  int64_t used() const {
    const std::string parts = readKernelFile(directory + "/memory.stat");
    const std::string prefix = isVersion1 ? "total_" : "";
    return leadingNumber(readKernelFile(
               directory + (isVersion1 ? "/memory.usage_in_bytes" : "/memory.current"))) -
           numberAfter(parts, prefix + "inactive_file ") -
           numberAfter(parts, prefix + "active_file ") - numberAfter(parts, "slab_reclaimable ");
  }
};

uint64_t installedMemory() { return sysconf(_SC_PHYS_PAGES) * getpagesize(); }

// Past memory.high, the kernel slows a group to a crawl.
std::vector<MemoryGroup> findMemoryGroups() {
  std::vector<MemoryGroup> groups;
  for (const std::string& group : groupsWith("memory"))
    for (const std::string_view file : {"max", "high", "limit_in_bytes"})
      if (const uint64_t limit = leadingNumber(readKernelFile(format("{}/memory.{}", group, file)));
          limit != 0 && limit < installedMemory())
        groups.push_back({group, limit, file == "limit_in_bytes"});
  return groups;
}

const std::vector<MemoryGroup>& memoryGroups() {
  static const std::vector<MemoryGroup> found = findMemoryGroups();
  return found;
}

int64_t marginOf(uint64_t total) { return std::min(total / 16, 4096 * kMiB); }

}  // namespace

unsigned usableProcessors() { return processors().count; }

// The fourth field of /proc/loadavg starts with the number of runnable threads.
int idleProcessors() {
  const Strings fields = split(readKernelFile("/proc/loadavg"), " ");
  return sysconf(_SC_NPROCESSORS_ONLN) + 1 - (fields.size() < 4 ? 1 : leadingNumber(fields[3]));
}

int64_t spareMemory() {
  const uint64_t available = 1024 * numberAfter(readKernelFile("/proc/meminfo"), "MemAvailable:");
  int64_t spare = available - marginOf(installedMemory());
  for (const MemoryGroup& group : memoryGroups())
    spare = std::min<int64_t>(spare, group.limit - group.used() - marginOf(group.limit));
  return spare;
}

uint64_t processorScope() { return llvm::xxh3_64bits(processors().identity); }

uint64_t memoryScope() {
  std::string identity;
  for (const MemoryGroup& group : memoryGroups()) identity += identityOfGroup(group.directory);
  return llvm::xxh3_64bits(identity);
}

uint64_t killsForMemory() { return numberAfter(readKernelFile("/proc/vmstat"), "oom_kill "); }

}  // namespace fatlink
