// Commands as values, and running them. No command goes through a shell.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/interrupt.h"
#include "support/text.h"

namespace fatlink {

struct Command {
  Strings argv;  // The program, then its arguments.
  // On top of this process's own. NAME=value sets a variable, NAME removes it, and the last counts.
  Strings environment;
  std::string directory;  // Where it runs, if not here.
};

// The command as one would type it into a shell.
std::string spell(const Command& command);

struct Outcome {
  int status = 0;                // Or minus the signal that ended the program.
  std::string output;            // Standard output and error together, if captured.
  std::string tool;              // The program's file name.
  uint64_t cpuMicroseconds = 0;  // User and system, with the processes that it waited for.
  uint64_t peakBytes = 0;        // The resident memory of the largest of them.

  // Goes on with a later command: its status counts, and messages and times add up.
  void append(const Outcome& next);
};

// Throws unless the command succeeded, after printing any output that was captured. `task`
// completes "cannot ...", as in "compile a.cu for gfx942".
void expectSuccess(const Outcome& outcome, const std::string& task);

enum class Output : bool { Inherit, Capture };

// The whole environment that the command gets.
Strings environmentOf(const Command& command);

// A running command.
class Child {
 public:
  // Takes descriptors for its standard output and error, or -1 for this process's own. Throws if
  // the program cannot be started.
  Child(const Command& command, int output, int errors);

  int pid() const { return pid_; }
  // Waits for its end, but leaves it its id, so that no signal can reach another process.
  void awaitEnd() const;
  // The outcome has no output. Throws if fatlink was interrupted meanwhile.
  Outcome wait();

 private:
  std::string tool_;
  int pid_;
  WatchedChild watched_;
};

// Throws if the program cannot be started, or if fatlink is interrupted meanwhile.
Outcome execute(const Command& command, Output output);

// The paths of the libraries that the dynamic loader finds by name for this command. Nothing runs.
Strings librariesLoadedBy(Command command);

// Replaces this process. Throws if the program cannot be started.
[[noreturn]] void becomeProgram(const Strings& argv);

// Looks in `directories`, or on the PATH if there are none. A name with a slash is taken as a path.
std::optional<std::string> findProgram(const std::string& name, const Strings& directories = {});

// Unset and empty variables both give "".
std::string environmentVariable(const char* name);
// The same without the white space around it, which a pasted setting often has.
std::string trimmedVariable(const char* name);
// The absolute path in the first of these that is set, or "". Throws if it is that of no file.
std::string fileNamedBy(std::initializer_list<const char*> variables);

// Whether it is set to anything but 0, false, no or off.
bool isSwitchedOn(const char* variable);

}  // namespace fatlink
