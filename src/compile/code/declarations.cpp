#include "compile/code/declarations.h"

namespace fatlink {
namespace {

// Its parentheses hold no parameters.
bool takesOperand(const Token& token) {
  return token.kind == Token::Keyword &&
         token.isAnyOf({"__attribute__", "__attribute", "alignas", "decltype", "__decltype",
                        "typeof", "__typeof", "__typeof__", "sizeof", "alignof"});
}

// A declaration ends with a semicolon or with a function's body. A class's body differs from that
// in having no parameters after the keyword that opens it.
size_t endOf(const Tokens& tokens, size_t i) {
  for (bool hasParameters = false; i < tokens.end() && tokens[i].text != "}";) {
    const Token& token = tokens[i];
    if (token.text == ";") return i + 1;
    if (token.text == "(") hasParameters |= !takesOperand(tokens[i - 1]);
    if (isClassKey(token) || token.text == "enum") hasParameters = false;
    i = tokens.after(i);
    const Token& next = tokens[i];
    if (token.text == "{" && hasParameters && next.text != "catch" &&
        (next.kind != Token::Punctuation || next.isAnyOf({"::", "[", "~"})))
      break;
  }
  return i;
}

// What follows the brace that opens a namespace or a block of `extern "C"`, or else 0.
size_t afterOpening(const Tokens& tokens, size_t i) {
  if (tokens[i].text == "extern" && tokens[i + 1].kind == Token::Literal)
    return tokens[i + 2].text == "{" ? i + 3 : 0;
  if (tokens[i].text == "inline") ++i;
  if (tokens[i].text != "namespace") return 0;
  while (i < tokens.end() && !tokens[i].isAnyOf({"{", ";"})) i = tokens.after(i);
  return tokens[i].text == "{" ? i + 1 : 0;
}

void findHead(const Tokens& tokens, Declaration& declaration) {
  size_t i = declaration.begin;
  while (i != 0 && tokens[i].text == "template" && tokens[i + 1].text == "<")
    i = tokens.afterAngles(i + 1);
  bool isKnown = i != 0;
  declaration.head = i = isKnown ? i : declaration.begin + 1;

  while (i < declaration.end && !tokens[i].isAnyOf({"{", "=", ";", ":"})) {
    const Token& token = tokens[i];
    size_t next = tokens.after(i);
    if (token.kind == Token::Identifier && tokens[next].text == "<")
      if (const size_t past = tokens.afterAngles(next); past != 0) next = past;
    const Token& follower = tokens[tokens.afterAttributes(next)];
    if (token.isAnyOf({"operator", ",", "<", "requires"})) isKnown = false;
    if (declaration.name == 0 && token.text == "(" && tokens[i + 1].isAnyOf({"*", "&"}) &&
        !takesOperand(tokens[i - 1])) {
      isKnown &= tokens[i + 2].kind == Token::Identifier && token.link == i + 3;
      declaration.name = i + 2;
    } else if (declaration.name == 0 && token.kind == Token::Identifier &&
               follower.isAnyOf({"(", "[", ";", "=", "{", ":", "final"}) &&
               (follower.text != "(" || !tokens[next + 1].isAnyOf({"*", "&"}))) {
      declaration.name = i;
    }
    // The = of operator== is no initialiser.
    while (token.text == "operator" && tokens[next].kind == Token::Punctuation &&
           !tokens[next].isAnyOf({"(", "[", ";", "{", "}"}) && next < declaration.end)
      ++next;
    i = next;
  }
  declaration.headEnd = std::min<size_t>(i, declaration.end);
  // typedef struct {...} name;
  if (declaration.name == 0 && tokens[declaration.head].text == "typedef" &&
      tokens[declaration.end - 2].kind == Token::Identifier)
    declaration.name = declaration.end - 2;
  if (!isKnown) declaration.name = 0;
}

}  // namespace

std::vector<Declaration> declarationsOf(const Tokens& tokens) {
  std::vector<Declaration> declarations;
  std::vector<Declaration> scopes{{.isGlobal = true}};
  for (size_t i = Tokens::begin(); i < tokens.end(); i = declarations.back().end) {
    Declaration& declaration = declarations.emplace_back(scopes.back());
    declaration.begin = declaration.head = declaration.headEnd = i;
    declaration.end = i + 1;
    if (tokens[i].text == "}") {
      scopes.pop_back();
    } else if (const size_t inside = afterOpening(tokens, i); inside != 0) {
      declaration.end = inside;
      Declaration scope = scopes.back();
      if (tokens[i].text == "extern") {
        scope.hasCLinkage = tokens[i + 1].text == "\"C\"";
      } else {
        scope.isGlobal = false;
        const size_t name = tokens.afterAttributes(i + (tokens[i].text == "inline" ? 2 : 1));
        scope.isInUnnamedNamespace |= tokens[name].text == "{";
      }
      scopes.push_back(scope);
    } else if (tokens[i].kind != Token::Directive) {
      declaration.end = endOf(tokens, i);
      findHead(tokens, declaration);
      declaration.hasCLinkage |= tokens.holds(i, declaration.headEnd, {"\"C\""});
    }
  }
  return declarations;
}

}  // namespace fatlink
