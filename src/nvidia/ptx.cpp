#include "nvidia/ptx.h"

#include <llvm/ADT/StringExtras.h>

#include <optional>

namespace fatlink::nvidia {
namespace {

// A statement ends with a semicolon outside of braces, or with the brace that closes a function or
// a section. Returns its length, or nothing if it has no end.
std::optional<size_t> statementLength(llvm::StringRef text, bool hasBody) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("//")) at = text.find('\n', at);
    if (at < text.size() && text.substr(at).starts_with("/*")) at = text.find("*/", at);
    if (at < text.size() && text[at] == '"') at = text.find('"', at + 1);
    if (at >= text.size()) break;
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0 && hasBody) return at + 1;
    if (text[at] == ';' && depth == 0) return at + 1;
  }
  return std::nullopt;
}

// What follows .entry or .func, and a function's result and attributes.
llvm::StringRef functionNameIn(llvm::StringRef header) {
  header = header.ltrim();
  while (header.starts_with("(") || header.starts_with(".attribute"))
    header = header.split(')').second.ltrim(") \t\n");
  return header.take_until([](char c) { return c == '(' || llvm::isSpace(c); });
}

}  // namespace

PtxModule readPtx(std::string_view text) {
  PtxModule ptx;
  llvm::StringRef rest = llvm::StringRef(text).split('\0').first;
  while (!(rest = rest.ltrim()).empty()) {
    const llvm::StringRef line = rest.split('\n').first;
    const bool isHeading = line.starts_with(".version") || line.starts_with(".target") ||
                           line.starts_with(".address_size");
    if (isHeading || line.starts_with("//") || line.starts_with(".file")) {
      if (isHeading) ptx.declarations.append(line) += '\n';
      ptx.isWhole |= line.starts_with(".address_size");
      rest = rest.substr(line.size());
      continue;
    }
    const bool isKernel = line.contains(".entry ");
    const bool isFunction = isKernel || line.contains(".func ");
    const bool isSection = line.starts_with(".section");
    const std::optional<size_t> length = statementLength(rest, isFunction || isSection);
    if (!length) return {};
    const llvm::StringRef statement = rest.take_front(*length);
    rest = rest.substr(*length);
    if (isFunction && statement.ends_with("}"))
      ptx.functions.push_back(
          {functionNameIn(statement.split(isKernel ? ".entry " : ".func ").second), statement,
           isKernel});
    else if (!isSection)
      ptx.declarations.append(statement) += '\n';
  }
  return ptx;
}

}  // namespace fatlink::nvidia
