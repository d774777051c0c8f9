#include "compile/code/markers.h"

#include <llvm/ADT/STLExtras.h>

#include <tuple>

namespace fatlink {

std::optional<LineMarker> parseMarker(llvm::StringRef text) {
  LineMarker marker;
  if (!(text.consume_front("# ") || text.consume_front("#line ")) ||
      text.consumeInteger(10, marker.line))
    return std::nullopt;
  if (text.consume_front(" \"")) std::tie(marker.file, marker.flags) = text.rsplit('"');
  return marker;
}

std::string spellMarker(const LineMarker& marker) {
  std::string text = "# " + std::to_string(marker.line);
  if (marker.file) text.append(" \"").append(*marker.file).append("\"").append(marker.flags);
  return text += '\n';
}

// GCC escapes a quote or backslash, and clang also writes bytes outside ASCII in octal.
std::string unescapeFile(llvm::StringRef file) {
  std::string name;
  for (size_t i = 0; i < file.size(); ++i) {
    unsigned char byte = file[i];
    if (byte == '\\' && i + 1 < file.size()) {
      const bool octal = !file.substr(i + 1, 3).getAsInteger(8, byte);
      if (!octal) byte = file[i + 1];
      i += octal ? 3 : 1;
    }
    name += static_cast<char>(byte);
  }
  return name;
}

size_t literalLength(llvm::StringRef text, llvm::StringRef prefix) {
  if (text.front() == '"' && llvm::is_contained({"R", "u8R", "uR", "UR", "LR"}, prefix)) {
    const std::string end = ")" + text.drop_front().split('(').first.str() + "\"";
    return std::min(text.find(end), text.size()) + end.size();
  }
  size_t i = 1;
  while (i < text.size() && text[i] != text.front() && text[i] != '\n')
    i += text[i] == '\\' ? 2 : 1;
  return i < text.size() && text[i] == '\n' ? i : i + 1;
}

}  // namespace fatlink
