// What the make that started this process says of its jobs. "Job Slots" in GNU make's manual
// describes the protocol, which ninja speaks too from version 1.13 on.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fatlink {

struct MakeFlags {
  std::string jobserver;         // "3,4", "fifo:PATH", or "" if there is none.
  std::optional<unsigned> jobs;  // The number after -j.

  // The last of each counts.
  static MakeFlags parse(std::string_view text);
  static MakeFlags ofEnvironment();

  // A descriptor of this process's own, which does not block. -1 if the pipe is out of reach.
  int openJobserver() const;
};

}  // namespace fatlink
