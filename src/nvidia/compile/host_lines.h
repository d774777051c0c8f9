// An assertion hands its __LINE__ to a function, so a new comment above it changes the preprocessed
// text. Where only the host has that function, the number cannot reach device code.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace fatlink::nvidia {

// A device pass's text with ones for the digits of each such number.
struct WithoutHostLines {
  std::string text;
  std::set<std::string> callees;

  // Nothing if it has no such number.
  static std::optional<WithoutHostLines> of(std::string_view preprocessed);

  // Whether a message may quote a changed line, or PTX may hold such a call after all.
  bool mayShowIn(std::string_view output) const;
};

}  // namespace fatlink::nvidia
