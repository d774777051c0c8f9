// Preloaded into every process of a build, to bring about a fault at one chosen moment. The moments
// are the start of a process and the renaming of a file, numbered from 1 across all processes.
//
//   FAULT       interrupt, kill, crash or full
//   FAULT_AT    the number of the moment
//   FAULT_LOG   a file that grows by one byte at each moment
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// As on a full disk, a small write may still succeed.
static void refuseWrites() {
  signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{512, 512};
  setrlimit(RLIMIT_FSIZE, &limit);
}

// The build has a process group of its own, as under a shell.
__attribute__((constructor)) static void moment() {
  const int log = open(getenv("FAULT_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  const long number = write(log, ".", 1) == 1 ? lseek(log, 0, SEEK_CUR) : 0;
  close(log);
  if (number != atol(getenv("FAULT_AT"))) return;
  const char* fault = getenv("FAULT");
  if (strcmp(fault, "interrupt") == 0) kill(0, SIGINT);
  if (strcmp(fault, "kill") == 0) kill(0, SIGKILL);
  if (strcmp(fault, "crash") == 0) raise(SIGSEGV);
  if (strcmp(fault, "full") == 0) refuseWrites();
}

extern "C" int rename(const char* from, const char* to) noexcept {
  moment();
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
