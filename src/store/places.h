// The *places* of a command are the absolute directories of its source and its include flags, which
// differ from checkout to checkout. What is stored names each by a mark with its number.
#pragma once

#include <optional>

#include "support/text.h"

namespace fatlink {

// Whether no shell, depfile or message would quote any of it.
bool isPlainPath(std::string_view path);

class Places {
 public:
  // A directory within another is no place of its own. Nor is one that `fixedText` mentions, since
  // that mention would stay behind if the directory moved.
  Places(const Strings& directories, std::string_view fixedText);

  const Strings& all() const { return places_; }
  std::optional<size_t> holderOf(std::string_view path) const;

  std::string hide(const std::string& path) const;
  std::string hideInText(std::string text) const;  // Wherever a path plainly starts with one.
  std::string show(std::string text) const;

 private:
  Strings places_;
};

}  // namespace fatlink
