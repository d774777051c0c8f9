// Reading JSON that comes from outside.
#pragma once

#include <llvm/Support/JSON.h>

#include "support/expected.h"

namespace fatlink {

// Throws, naming `subject`, unless the text is JSON. LLVM's parser recurses without a limit.
inline llvm::json::Value parseJson(llvm::StringRef text, std::string_view subject) {
  constexpr int kDeepest = 100;
  text.consume_front("\xef\xbb\xbf");
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (text[i] == '\\')
      ++i;
    else if (!quoted && (text[i] == ']' || text[i] == '}'))
      --depth;
    else if (!quoted && (text[i] == '[' || text[i] == '{') && ++depth > kDeepest)
      fail("{}: its JSON is nested more than {} deep", subject, kDeepest);
  }
  return unwrap(llvm::json::parse(text), subject);
}

}  // namespace fatlink
