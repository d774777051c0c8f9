// How many steps may run at once: a number, or whatever the jobserver of make or ninja grants.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace fatlink {

// The value of the last --jobserver-auth in MAKEFLAGS: "3,4", "fifo:PATH", or "" if there is none.
std::string jobserverIn(std::string_view makeFlags);

// A slot is a byte read from a pipe, and written back afterwards. The process has a pipe of its
// own for the slots that it need not ask the jobserver for.
class JobSlots {
 public:
  struct Slot {
    int pipe = -1;
    char byte = '+';
  };

  // As with make itself, a number overrides the jobserver. With neither, one slot per processor.
  explicit JobSlots(std::optional<unsigned> jobs);
  JobSlots(const JobSlots&) = delete;
  JobSlots& operator=(const JobSlots&) = delete;
  ~JobSlots();

  Slot take() const;  // Waits for one.
  static void giveBack(Slot slot);

 private:
  std::array<int, 2> own_{};  // The end to read, and the end to write.
  int shared_ = -1;
};

}  // namespace fatlink
