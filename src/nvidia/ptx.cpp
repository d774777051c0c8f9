#include "nvidia/ptx.h"

#include <llvm/ADT/StringExtras.h>

#include <optional>
#include <set>

#include "support/text.h"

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

// Each mention of a function must be its declaration, its definition or a call. cicc may put a
// call's target on a line of its own.
bool hasOnlyDirectCalls(const PtxModule& ptx) {
  for (const llvm::StringRef rest :
       llvm::drop_begin(llvm::split(ptx.declarations, ".extern .func")))
    if (const llvm::StringRef header = rest.split(';').first;
        !header.contains(" vprintf\n") && !header.contains(" __assertfail\n"))
      return false;
  std::set<std::string_view> callees;
  for (const PtxFunction& function : ptx.functions)
    if (!function.isKernel) callees.insert(function.symbol);
  const auto isDirect = [&](llvm::StringRef line) {
    if (line.contains(".callprototype") || line.contains(".calltargets")) return false;
    if (callees.empty() || line.contains(".func ") || line.ltrim().starts_with("call")) return true;
    const Strings words = fatlink::split(line.split("//").first, " \t,;(){}[]+=");
    return (words.size() == 1 && line.rtrim().ends_with(",")) ||
           std::ranges::none_of(words,
                                [&](const std::string& word) { return callees.contains(word); });
  };
  return llvm::all_of(llvm::split(ptx.declarations, '\n'), isDirect) &&
         std::ranges::all_of(ptx.functions, [&](const PtxFunction& function) {
           return llvm::all_of(llvm::split(function.text, '\n'), isDirect);
         });
}

}  // namespace fatlink::nvidia
