// `fatlink verify` of one command.
#pragma once

#include <array>
#include <cstdint>

#include "support/text.h"

namespace fatlink {

struct Finding {
  enum Kind : uint8_t { Alike, BothFail, PassedThrough, Different };
  // The first words of a finding's text, by kind.
  static constexpr std::array<std::string_view, 4> kHeadings{"alike", "failed alike",
                                                             "left to the compiler", "different"};

  Kind kind = Alike;
  std::string summary;
  Strings details;
};

// `argv` is a compiler's command, or one of fatlink's own that writes a file. The first is compared
// with the compiler alone, and the second with a run that takes nothing from the cache.
Finding verifyCommandLine(const Strings& argv);

std::string formatFinding(const Finding& finding);

// The command without the launchers in front of it.
Strings withoutLaunchers(Strings argv);

// Whether it is one of fatlink's own that compile or link.
bool isOwnCommand(const Strings& argv);

}  // namespace fatlink
