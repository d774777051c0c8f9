// Errors and warnings. A message is a lowercase headline, then one indented line per place.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace fatlink {

// Anything that stops a command. The driver prints it and exits with status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Out of line, so that fmt's formatter is compiled once.
std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments);
void printWarning(const std::string& message);

template <class... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... args) {
#if FMT_VERSION >= 100000
  return formatArguments(pattern.get(), fmt::make_format_args(args...));
#else
  return formatArguments(pattern, fmt::make_format_args(args...));
#endif
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... args) {
  throw Error(fatlink::format(pattern, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> pattern, Args&&... args) {
  printWarning(fatlink::format(pattern, std::forward<Args>(args)...));
}

}  // namespace fatlink
