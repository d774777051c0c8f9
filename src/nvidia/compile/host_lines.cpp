// A number is replaced only if it is a whole argument of a call by name, alone or in a static_cast.
// Its type is then all that the front end uses of it. Every declaration of the name must be a plain
// prototype for the host, and the call must also pass its own file's name.
#include "nvidia/compile/host_lines.h"

#include <llvm/ADT/StringExtras.h>

#include "compile/code/declarations.h"

namespace fatlink::nvidia {
namespace {

// A name that follows a type anywhere else may be that of a member or of a local function object.
std::vector<bool> hostFunctionsOf(const Tokens& tokens) {
  std::vector<bool> isHosts(tokens.nameCount());
  std::vector<bool> isPrototype(tokens.end());
  for (const Declaration& own : declarationsOf(tokens))
    if (own.name != 0 && !own.isTemplate() && tokens[own.name + 1].text == "(" &&
        tokens[own.headEnd].text == ";" &&
        !tokens.holds(own.head, own.end, {"device", "global", "constexpr", "inline", "typedef"}))
      isHosts[tokens[own.name].link] = isPrototype[own.name] = true;
  for (size_t i = Tokens::begin(); i < tokens.end(); ++i) {
    const Token& before = tokens[i - 1];
    const bool isCalled =
        tokens[i + 1].text == "(" &&
        (before.isAnyOf({";", "{", "}", "::", "?", ":", "(", "else", "return"}) ||
         (before.text == ")" && tokens[before.link - 1].isAnyOf({"if", "while", "for"})) ||
         before.kind == Token::Directive);
    if (tokens[i].kind == Token::Identifier && !isPrototype[i] &&
        (!isCalled || tokens[tokens.after(i + 1)].isAnyOf({"{", "const", "noexcept"})))
      isHosts[tokens[i].link] = false;
  }
  return isHosts;
}

// The tokens of the numbers, in the list of arguments that opens here.
std::vector<size_t> linesPassedIn(const Tokens& tokens, size_t list) {
  constexpr uint32_t kLongestCall = 20;  // __LINE__ may be that of a macro's last line.
  const std::string file = "\"" + tokens.fileOf(list).path + "\"";
  const uint32_t line = tokens.lineOf(list).number;
  std::vector<size_t> numbers;
  bool passesFile = false;
  for (size_t i = list + 1; i < tokens[list].link; i = tokens.after(i)) {
    const bool startsArgument = tokens[i - 1].isAnyOf({"(", ","});
    size_t value = i;
    if (tokens[i].text == "static_cast") {
      i = tokens.afterAngles(i + 1);
      if (i == 0 || !tokens[i - 2].isAnyOf({"int", "unsigned", "uint32_t", "int32_t"})) return {};
      value = tokens[i].link == i + 2 ? i + 1 : i;
    }
    if (tokens[i].text == "<") break;  // The commas may be a template's from here on.
    passesFile |= tokens[value].text == file;
    if (uint32_t number = 0; startsArgument && tokens[tokens.after(i)].isAnyOf({",", ")"}) &&
                             llvm::to_integer(tokens[value].text, number, 10) && number != 0 &&
                             number + kLongestCall >= line && number <= line + kLongestCall)
      numbers.push_back(value);
  }
  return passesFile ? numbers : std::vector<size_t>();
}

}  // namespace

std::optional<WithoutHostLines> WithoutHostLines::of(std::string_view preprocessed) {
  const std::optional<Tokens> tokens = Tokens::of(preprocessed, {});
  if (!tokens) return std::nullopt;
  const std::vector<bool> isHosts = hostFunctionsOf(*tokens);
  WithoutHostLines result{std::string(preprocessed)};
  for (size_t i = Tokens::begin(); i < tokens->end(); ++i) {
    const Token& callee = (*tokens)[i];
    if (callee.kind != Token::Identifier || !isHosts[callee.link]) continue;
    for (const size_t number : linesPassedIn(*tokens, i + 1)) {
      const llvm::StringRef digits = (*tokens)[number].text;
      result.text.replace(digits.data() - preprocessed.data(), digits.size(), digits.size(), '1');
      result.callees.emplace(callee.text);
    }
  }
  if (result.callees.empty()) return std::nullopt;
  return result;
}

bool WithoutHostLines::mayShowIn(std::string_view output) const {
  return std::ranges::any_of(callees,
                             [&](auto& name) { return llvm::StringRef(output).contains(name); });
}

}  // namespace fatlink::nvidia
