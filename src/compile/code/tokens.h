// Preprocessed C++ as a list of tokens.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "support/text.h"

namespace fatlink {

// Equal identifiers have the same number, from 1 on.
using Name = uint32_t;

using Texts = std::initializer_list<std::string_view>;

struct Token {
  // Punctuation is a single character, but for :: and ->.
  enum Kind : uint8_t { Punctuation, Identifier, Keyword, Literal, Directive };

  llvm::StringRef text;
  uint32_t line = 0;  // An index into the lines.
  // An identifier's name, the index of a bracket's partner, or an index into the directives.
  uint32_t link = 0;
  Kind kind = Punctuation;

  bool isWord() const { return kind == Identifier || kind == Keyword; }
  bool isAnyOf(Texts texts) const {
    return std::ranges::any_of(texts, [&](std::string_view each) {
      return each.size() == text.size() && each.front() == text.front() &&
             each == std::string_view(text);
    });
  }
};

struct CodeFile {
  enum Role : uint8_t { Source, Header, System };

  std::string path;
  Role role = System;
};

struct CodeLine {
  const char* start = nullptr;
  uint32_t file = 0;
  uint32_t number = 0;
  bool isQuiet = false;  // A marker calls it part of a system header.
};

// clang's preprocessor prints a pragma as it stands, and its parser expands the macros in it.
struct ExpandedDirective {
  std::string text;  // With every definition that those macros have had, if -dD lists them.
  std::vector<Name> names;
};

// It points into the text. A few empty tokens stand before and after the real ones.
class Tokens {
 public:
  // Nothing if the text has comments or digraphs, or if its brackets do not match.
  static std::optional<Tokens> of(std::string_view preprocessed, const Strings& systemDirectories);

  const Token& operator[](size_t index) const { return tokens_[index]; }
  static size_t begin() { return kPadding; }
  size_t end() const { return tokens_.size() - kPadding; }

  // These three give the index of what follows: a token with all that it encloses, any attributes,
  // and a list in angle brackets. The last is 0 if the list does not close.
  size_t after(size_t index) const;
  size_t afterAttributes(size_t index) const;
  size_t afterAngles(size_t index) const;

  // Whether any token from `first` up to `last` is one of these.
  bool holds(size_t first, size_t last, Texts texts) const;

  Name nameOf(llvm::StringRef identifier) const { return names_.lookup(identifier); }  // Or 0.
  size_t nameCount() const { return names_.size() + 1; }
  const CodeLine& lineOf(size_t index) const { return lines_[tokens_[index].line]; }
  const CodeFile& fileOf(size_t index) const { return files_[lineOf(index).file]; }
  const std::vector<CodeFile>& files() const { return files_; }
  const ExpandedDirective& directiveAt(size_t index) const {
    return directives_[tokens_[index].link];
  }
  // Whether a pragma names a macro with several definitions. -dD does not show #pragma pop_macro.
  bool dependsOnMacroStack() const { return dependsOnMacroStack_; }

 private:
  class Lexer;
  static constexpr size_t kPadding = 3;

  std::vector<Token> tokens_{kPadding};
  std::vector<CodeLine> lines_{1};
  std::vector<CodeFile> files_{1};
  std::vector<ExpandedDirective> directives_;
  llvm::StringMap<Name> names_;
  bool dependsOnMacroStack_ = false;
};

}  // namespace fatlink
