#include "nvidia/words.h"

namespace fatlink::nvidia {

Strings splitWords(std::string_view text, std::string_view separators) {
  Strings words(1);
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size())
      words.back() += text[++i];
    else if (text[i] == '"')
      quoted = !quoted;
    else if (!quoted && separators.find(text[i]) != std::string_view::npos)
      words.emplace_back();
    else
      words.back() += text[i];
  }
  std::erase(words, "");
  return words;
}

std::string replaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

void replaceWord(Strings& words, std::string_view word, const Strings& replacement) {
  Strings result;
  for (const std::string& each : words) append(result, each == word ? replacement : Strings{each});
  words = std::move(result);
}

void setValue(Strings& words, std::string_view flag, const std::string& value) {
  for (size_t i = 0; i + 1 < words.size(); ++i)
    if (words[i] == flag) words[++i] = value;
}

Strings valuesAfter(const Strings& words, std::string_view prefix) {
  Strings values;
  for (const std::string& word : words)
    if (word.starts_with(prefix)) values.push_back(word.substr(prefix.size()));
  return values;
}

}  // namespace fatlink::nvidia
