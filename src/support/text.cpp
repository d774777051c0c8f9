#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>

#include "support/error.h"

namespace fatlink {

void append(Strings& list, const Strings& more) {
  list.insert(list.end(), more.begin(), more.end());
}

Strings operator+(Strings list, const Strings& more) {
  append(list, more);
  return list;
}

bool contains(const Strings& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

bool startsWithAny(std::string_view text, const Strings& prefixes) {
  return std::ranges::any_of(prefixes, [&](const auto& each) { return text.starts_with(each); });
}

std::string_view leadingWord(std::string_view text) {
  return llvm::StringRef(text).take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
}

bool isWord(std::string_view text) { return leadingWord(text).size() == text.size(); }

std::string join(const Strings& list, std::string_view separator) {
  return llvm::join(list, separator);
}

Strings split(std::string_view text, std::string_view separators) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::SplitString(text, parts, separators);
  return {parts.begin(), parts.end()};
}

Strings trimmedLines(std::string_view text) {
  llvm::StringRef rest = text;
  rest.consume_front("\xef\xbb\xbf");
  Strings lines;
  while (!rest.empty()) {
    const llvm::StringRef line = rest.take_until([](char c) { return c == '\n' || c == '\r'; });
    lines.push_back(line.trim().str());
    rest = rest.drop_front(line.size());
    rest.consume_front("\r");
    rest.consume_front("\n");
  }
  return lines;
}

std::string packList(const Strings& list) {
  std::string bytes;
  for (const std::string& item : list) bytes.append(std::to_string(item.size()) + ":").append(item);
  return bytes;
}

std::optional<Strings> unpackList(std::string_view bytes) {
  // An empty item takes many times its two bytes once it is unpacked.
  constexpr size_t kMostItems = 1 << 22;
  Strings list;
  size_t size = 0;
  for (llvm::StringRef rest = bytes; !rest.empty(); rest = rest.substr(size)) {
    if (rest.consumeInteger(10, size) || !rest.consume_front(":") || size > rest.size() ||
        list.size() == kMostItems)
      return std::nullopt;
    list.emplace_back(rest.take_front(size));
  }
  return list;
}

std::string formatResponseFile(const Strings& argv) {
  std::string text;
  for (const std::string& argument : argv) {
    text += '"';
    for (const char c : argument) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += "\"\n";
  }
  return text;
}

std::string hashOf(const Strings& parts) {
  llvm::BLAKE3 hash;
  for (const std::string& part : parts) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
}

std::string hashOfBytes(std::string_view bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string demangle(std::string_view symbol) { return llvm::demangle(symbol); }

}  // namespace fatlink
