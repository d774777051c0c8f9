// The line markers of preprocessed text: `# 12 "a.h" 1 3`.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "support/text.h"

namespace fatlink::nvidia {

// The files whose first line the text marks, in order and with repeats. nvcc's depfile lists these.
Strings includedFiles(std::string_view preprocessed, bool withSystemHeaders);

// Whether any file is named by a path that counts from the working directory.
bool hasRelativeFile(std::string_view preprocessed);

// The directives other than line markers, after a word with a hash of all the code.
std::string outlineOf(std::string_view code);

// The same code with blank lines, so that an edit leaves most other lines at their physical place.
//
// cicc names a local variable after its physical line in the input, whatever the markers say, and
// the names of some reach its IR. So each of the project's files starts at a round line, and so
// does every 32nd line or so within them, chosen by its marker.
std::string withRoundLines(std::string_view preprocessed);

// The same code, with positions that survive edits elsewhere.
//
// cicc's IR holds the line of every instruction, so one added comment would change all that follows
// it. Here each line is numbered by a hash of its text, and the files lose their
// directories. Diagnostics and generated code are mapped back afterwards. A
// declaration that may read its own position keeps the real one.
class StableLines {
 public:
  // Nothing if any code could read its position, or if it still has its comments, as after -C. For
  // line information the files keep their names, and all parts of one real line share a number.
  static std::optional<StableLines> of(std::string_view preprocessed,
                                       const Strings& systemDirectories, bool forLineInfo = false);

  const std::string& text() const { return text_; }

  // These take what a tool made of text(), and give it the real lines and files.
  std::string restoreCode(std::string_view code) const;
  std::string restorePtx(std::string_view ptx) const;
  std::string restoreMessages(std::string_view messages) const;

 private:
  uint32_t numberFor(uint64_t hash, uint32_t realLine, uint32_t furtherLines);
  uint64_t realLine(uint64_t number) const;

  std::string text_;
  llvm::DenseMap<uint32_t, uint32_t> realLines_;
  std::unordered_map<std::string, std::string> realFiles_;
};

}  // namespace fatlink::nvidia
