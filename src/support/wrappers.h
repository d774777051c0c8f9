// Asks a compiler's driver what it would run, and looks behind any wrapper that stands before it.
//
// A wrapper's flags show in the driver's answer, but its environment does not. So the answer goes
// into a socket, which names the process that writes it, and which is too small to hold it. The
// driver is therefore still alive while fatlink reads its arguments and environment from /proc.
#pragma once

#include "support/process.h"

namespace fatlink {

struct Answer : Outcome {
  std::string program;  // The driver itself.
  Strings arguments;    // Those that the driver itself got, after its name.
  Strings environment;  // What a wrapper changed, in the form of a Command's.
  // Whether the driver was seen, and the command does nothing after it. A wrapper that waits for
  // the driver may go on to change the output, which no answer shows.
  bool isWhole = false;
};

// `mark` is text that the driver prints early in its answer. MPI's wrappers, and those whose names
// start with one of `harmless`, are known to wait for the compiler and then only return its status.
Answer askDriver(const Command& command, std::string_view mark, const Strings& harmless = {});

// Whether the program is a known compiler's driver, or a script that only gives one some fixed
// arguments. What any other does may depend on the time, the directory or anything else.
bool isPlainDriver(const std::string& program);

}  // namespace fatlink
