// Preloaded into every process of a build. One whose arguments hold $HOOK_MATCH runs the shell
// command $HOOK before anything else, and is that shell's $PPID.
#include <cstdlib>
#include <fstream>
#include <string>

__attribute__((constructor)) static void runHook() {
  const char* match = std::getenv("HOOK_MATCH");
  const char* hook = std::getenv("HOOK");
  if (match == nullptr || hook == nullptr) return;
  std::string arguments;
  std::getline(std::ifstream("/proc/self/cmdline"), arguments, '\n');
  if (arguments.find(match) == std::string::npos || arguments.find("-###") != std::string::npos)
    return;
  unsetenv("HOOK_MATCH");
  if (std::system(hook) != 0) std::abort();
}
