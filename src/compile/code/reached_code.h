// A digest of the code that a source reaches, and what must hold of the rest.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "support/text.h"

namespace fatlink {

// What a front end makes of a text besides its tokens.
struct FrontEndHabits {
  // It reads the files and not the text, and so knows columns and which tokens a macro has made.
  bool readsFiles = false;
  bool recordsPositions = false;  // As debug information does.
};

struct ReachedCode {
  struct Dropped {
    // Of its text, of its place among the rest, and of the dropped ones that it needs. The upper
    // half is of its text alone, and so the same in every source.
    uint64_t hash = 0;
    std::string prefix;  // A digest of all declarations up to its end.
  };

  static constexpr uint64_t kHashOfText = 0xffff'ffff'0000'0000;

  // Two well-formed texts with the same digest make the same code.
  std::string digest;
  std::vector<Dropped> dropped;
  Strings projectFiles;  // The source, and the headers that are not the system's.
  Strings systemFiles;

  // Nothing if the text has something that is not understood.
  static std::optional<ReachedCode> of(std::string_view preprocessed,
                                       const Strings& systemDirectories, FrontEndHabits habits);
};

// Whether a flag or a pragma turns on a warning that depends on comments, or on the use of
// something that any declaration may use.
bool asksForWarningOfUse(std::string_view text);

}  // namespace fatlink
