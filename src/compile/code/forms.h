// The forms of declaration that make no code unless something names them.
#pragma once

#include <cstdint>

#include "compile/code/declarations.h"

namespace fatlink {

enum class Form : uint8_t {
  Other,
  Inert,          // A prototype, an alias or a struct without code that instantiates no template.
  Instantiating,  // Any other of those, or a template.
};

// What the earlier declarations of a name, in any scope, have made of it.
struct Meaning {
  bool isType = false;
  bool isValue = false;
  bool isIntricate = false;  // It is a type that isPlain() does not vouch for.
};
using Meanings = llvm::function_ref<Meaning(Name)>;

Form formOf(const Tokens& tokens, const Declaration& declaration, Meanings meaningOf);

// Whether it is made of built-in types, pointers, literals and plain types alone, as in C. Neither
// it nor the use of a type that it declares can then instantiate a template.
bool isPlain(const Tokens& tokens, const Declaration& declaration, Meanings meaningOf);

// Whether it has an attribute or a pragma that might make code, or reach another declaration.
bool hasUnknownAttribute(const Tokens& tokens, const Declaration& declaration);

// Whether a pragma at this token might apply to just the declaration that follows it.
bool bindsToNext(const Tokens& tokens, size_t index);

}  // namespace fatlink
