// Divides tokens into the declarations at namespace scope, without looking up any name.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "compile/code/tokens.h"

namespace fatlink {

// A pragma counts as a declaration too, and so do the start and the end of a namespace.
struct Declaration {
  uint32_t begin = 0;
  uint32_t end = 0;
  // Its *head* follows any template parameters, and ends before a body or an initialiser.
  uint32_t head = 0;
  uint32_t headEnd = 0;
  // The token with the name that it declares. It is 0 for an operator, for several names, and for
  // any form that is not known.
  uint32_t name = 0;
  bool isGlobal = false;
  bool isInUnnamedNamespace = false;
  bool hasCLinkage = false;

  bool isTemplate() const { return head != begin; }
};

std::vector<Declaration> declarationsOf(const Tokens& tokens);

// Calls `visit` for each identifier in it, with repeats.
template <class Visit>
void forEachMention(const Tokens& tokens, const Declaration& declaration, const Visit& visit) {
  for (size_t i = declaration.begin; i < declaration.end; ++i) {
    if (tokens[i].kind == Token::Identifier) visit(tokens[i].link);
    if (tokens[i].kind == Token::Directive)
      std::ranges::for_each(tokens.directiveAt(i).names, visit);
  }
}

inline bool isClassKey(const Token& token) {
  return token.kind == Token::Keyword && token.isAnyOf({"struct", "class", "union"});
}

}  // namespace fatlink
