// Small operations on strings and lists of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fatlink {

using Strings = std::vector<std::string>;

void append(Strings& list, const Strings& more);
Strings operator+(Strings list, const Strings& more);
bool contains(const Strings& list, std::string_view item);
bool startsWithAny(std::string_view text, const Strings& prefixes);
std::string join(const Strings& list, std::string_view separator);

// The letters, digits and underscores at the start of the text, and whether they are all of it.
std::string_view leadingWord(std::string_view text);
bool isWord(std::string_view text);

// The non-empty runs between any of the separator characters.
Strings split(std::string_view text, std::string_view separators);

// Every line, blank ones too, without the white space around it or a leading byte order mark.
Strings trimmedLines(std::string_view text);

// Any texts as one, each after its size. Unpacking gives nothing if the bytes have another form.
std::string packList(const Strings& list);
std::optional<Strings> unpackList(std::string_view bytes);

// The text of a response file that holds these arguments.
std::string formatResponseFile(const Strings& argv);

// 32 hexadecimal digits that identify the list.
std::string hashOf(const Strings& parts);

// The same for one string, and much faster for a long one.
std::string hashOfBytes(std::string_view bytes);

// The C++ name of a symbol, or the symbol itself if it is not mangled.
std::string demangle(std::string_view symbol);

}  // namespace fatlink
