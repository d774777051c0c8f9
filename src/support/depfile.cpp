#include "support/depfile.h"

#include <algorithm>

namespace fatlink {
namespace {

// The words of the first rule, targets included, with make's escapes undone.
Strings wordsOfRule(std::string_view text) {
  Strings words(1);
  for (size_t i = 0; i < text.size() && text[i] != '\n'; ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += text[++i];
    } else if (pair == "\\\n" || text[i] == ' ' || text[i] == '\t') {
      if (pair == "\\\n") ++i;
      words.emplace_back();
    } else {
      words.back() += text[i];
    }
  }
  std::erase(words, "");
  return words;
}

}  // namespace

Strings parseDepfile(std::string_view text) {
  const Strings words = wordsOfRule(text);
  const auto colon = std::ranges::find_if(words, [](const auto& w) { return w.ends_with(':'); });
  return colon == words.end() ? Strings() : Strings(colon + 1, words.end());
}

std::string escapeForMake(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

std::string formatDepfile(std::string_view targets, const Strings& prerequisites, bool phony) {
  std::string text = std::string(targets) + ":";
  for (const std::string& path : prerequisites) text += " \\\n  " + escapeForMake(path);
  text += "\n";
  for (size_t i = 1; phony && i < prerequisites.size(); ++i)
    text += escapeForMake(prerequisites[i]) + ":\n";
  return text;
}

}  // namespace fatlink
