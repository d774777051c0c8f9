#include "support/error.h"

#include <fmt/format.h>

#include <cstdio>

namespace fatlink {

std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

void printWarning(const std::string& message) {
  std::fprintf(stderr, "fatlink: warning: %s\n", message.c_str());
}

}  // namespace fatlink
