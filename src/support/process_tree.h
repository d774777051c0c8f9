// Other processes, as /proc shows them. Any of them may end at any moment.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fatlink {

// A file under /proc or /sys, or "" if it cannot be read.
std::string readKernelFile(const std::string& path);

struct ProcessState {
  std::string name;
  int parent = 0;
  bool isStopped = false;
  uint64_t residentBytes = 0;
};

// All empty if the process is gone.
ProcessState stateOfProcess(int pid);

// This process's parent, then that one's, and so on.
std::vector<int> ancestors();

// A process and all its descendants as one: the sum of their memory, and whether any is stopped.
ProcessState stateOfTree(int root);

// Ends them all, and gives them a moment to clean up first. The root must be a child that has not
// been waited for.
void endTree(int root);

// This process's resident memory, without the pages of files.
uint64_t ownPrivateBytes();

// Whether the process that has a lock on this file is suspended.
bool isLockedByStoppedProcess(int file);

}  // namespace fatlink
