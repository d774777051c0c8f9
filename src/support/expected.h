// Turns LLVM's error values into fatlink's exceptions.
#pragma once

#include <llvm/Support/Error.h>

#include <string_view>

#include "support/error.h"

namespace fatlink {

// `subject` names the file at fault.
inline void check(llvm::Error error, std::string_view subject) {
  if (error) fail("{}: {}", subject, llvm::toString(std::move(error)));
}

template <class T>
T unwrap(llvm::Expected<T> value, std::string_view subject) {
  check(value.takeError(), subject);
  return std::forward<T>(*value);
}

}  // namespace fatlink
