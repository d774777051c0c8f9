// The smallest parts of preprocessed text: line markers such as `# 12 "a.h" 1 3`, and literals.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <string>

namespace fatlink {

struct LineMarker {
  uint64_t line = 0;
  std::optional<llvm::StringRef> file;  // With its escapes.
  llvm::StringRef flags;                // 1 enters a file, 2 returns to one, 3 is a system header.
};

std::optional<LineMarker> parseMarker(llvm::StringRef text);
std::string spellMarker(const LineMarker& marker);
std::string unescapeFile(llvm::StringRef file);

// The length of the literal that opens `text`, after the identifier `prefix`.
size_t literalLength(llvm::StringRef text, llvm::StringRef prefix);

}  // namespace fatlink
