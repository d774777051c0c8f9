#include "compile/code/forms.h"

#include <llvm/ADT/StringExtras.h>

namespace fatlink {
namespace {

const Strings kHarmlessAttributes = split(
    "visibility device host global shared always_inline noinline deprecated format noreturn "
    "nodiscard maybe_unused unused aligned packed nonnull warn_unused_result pure nothrow leaf "
    "malloc fallthrough likely unlikely no_unique_address cold hot launch_bounds grid_constant "
    "amdgpu_flat_work_group_size amdgpu_waves_per_eu ext_vector_type vector_size may_alias gnu",
    " ");

// The language or the compiler looks these up by itself.
const Strings kImplicitNames = split(
    "begin end get main tuple_size tuple_element initializer_list type_info nothrow_t align_val_t "
    "byte source_location coroutine_traits coroutine_handle strong_ordering weak_ordering "
    "partial_ordering dim3 fatbinData",
    " ");

bool mayBeImplicit(llvm::StringRef name) {
  return contains(kImplicitNames, name) || startsWithAny(name, {"_", "cuda", "hip", "llvm"});
}

// Whether the items of the list that opens here, as in ((a, b(1))) or [[a, gnu::b]], are harmless.
bool areHarmless(const Tokens& tokens, size_t outer) {
  for (size_t i = outer + 2; i < tokens[outer + 1].link; i = tokens.after(i))
    if (tokens[i].kind == Token::Identifier &&
        !contains(kHarmlessAttributes, tokens[i].text.trim('_')))
      return false;
  return true;
}

class FormReader {
 public:
  FormReader(const Tokens& tokens, const Declaration& declaration, Meanings meaningOf)
      : tokens_(tokens), own_(declaration), meaningOf_(meaningOf) {}

  Form read() const {
    if (own_.name == 0 || mayBeImplicit(tokens_[own_.name].text) ||
        tokens_[own_.name - 1].isAnyOf({"::", "~"}) || hasUnknownAttribute(tokens_, own_) ||
        (own_.isTemplate() && tokens_[own_.begin + 2].text == ">") ||
        tokens_.holds(own_.begin, own_.headEnd, {"friend", "asm", "__asm", "__asm__"}) ||
        tokens_.holds(own_.head, own_.name, {"template"}))
      return Form::Other;
    if (!isClass() && !isAlias() && !isFunction()) return Form::Other;
    return needsNoCompleteType() || isPlain(tokens_, own_, meaningOf_) ? Form::Inert
                                                                       : Form::Instantiating;
  }

 private:
  bool endsAt(size_t i) const { return i + 1 == own_.end && tokens_[i].text == ";"; }

  // It ends with a semicolon, and has no braces and no second declarator.
  bool isOneClause(size_t i) const {
    while (i < own_.end && !tokens_[i].isAnyOf({";", "{", ",", "="})) {
      const size_t past = tokens_[i].text == "<" ? tokens_.afterAngles(i) : tokens_.after(i);
      if (past == 0) return false;
      i = past;
    }
    return endsAt(i) && !tokens_.holds(own_.head, own_.end, {"{"});
  }

  bool isAlias() const {
    if (tokens_[own_.head].text == "using")
      return own_.name == own_.head + 1 && tokens_[own_.headEnd].text == "=" &&
             isOneClause(own_.headEnd + 1);
    return tokens_[own_.head].text == "typedef" && isOneClause(own_.head);
  }

  // Also `typedef struct [TAG] {...} NAME;`.
  bool isClass() const {
    const bool isTypedef = tokens_[own_.head].text == "typedef";
    const size_t key = own_.head + (isTypedef ? 1 : 0);
    if (!isClassKey(tokens_[key])) return false;
    size_t i = tokens_.afterAttributes(key + 1);
    if (i == own_.name && !isTypedef && endsAt(i + 1)) return true;
    if ((i != own_.name || tokens_[i + 1].text == "(") && (i != own_.headEnd || !isTypedef))
      return false;
    for (i = own_.headEnd; i < own_.end && tokens_[i].text != "{";) i = tokens_.after(i);
    if (i >= own_.end || (!own_.isTemplate() && !isPlainBody(i))) return false;
    i = tokens_.afterAttributes(tokens_.after(i));
    if (!isTypedef) return endsAt(i);
    return tokens_[i].kind == Token::Identifier && !mayBeImplicit(tokens_[i].text) && endsAt(i + 1);
  }

  // No function has a body, and no initialiser calls one.
  bool isPlainBody(size_t brace) const {
    bool hasParentheses = false;
    bool isInitialised = false;
    for (size_t i = brace + 1; i < tokens_[brace].link; ++i) {
      i = tokens_.afterAttributes(i);
      const Token& token = tokens_[i];
      if (token.text == ";") hasParentheses = isInitialised = false;
      hasParentheses |= token.text == "(";
      isInitialised |= token.isAnyOf({"=", "{"});
      if ((hasParentheses && isInitialised) ||
          token.isAnyOf({"static", "virtual", "friend", "operator", "template"}))
        return false;
    }
    return true;
  }

  bool isFunction() const {
    const size_t list = own_.name + 1;
    if (tokens_[list].text != "(" || tokens_.afterAttributes(own_.head) == own_.name ||
        tokens_.holds(own_.head, own_.name, {"typedef", "using", "explicit"}))
      return false;
    if (!own_.isTemplate()) return endsAt(own_.headEnd) && isPrototype(list);
    const size_t past = tokens_.after(own_.headEnd);
    return endsAt(own_.headEnd) ||
           (tokens_[own_.headEnd].text == "{" && (past == own_.end || endsAt(past)));
  }

  // `T name(x);` may define a variable. A compiler takes a plain lower-case name for that of a
  // library function which it can call by itself, as GCC does with stpcpy.
  bool isPrototype(size_t list) const {
    if (tokens_.holds(own_.head, own_.name, {"static", "inline", "__inline__", "global", "auto"}) ||
        own_.isInUnnamedNamespace ||
        (own_.hasCLinkage && llvm::all_of(tokens_[own_.name].text, [](char c) {
           return (c >= 'a' && c <= 'z') || llvm::isDigit(c);
         })))
      return false;
    if (tokens_[own_.name - 1].text == "void" || tokens_[list + 1].text == ")") return true;
    // A comma between angle brackets may be a template's.
    for (size_t i = list + 1; i != 0 && i < tokens_[list].link;
         i = tokens_[i].text == "<" ? tokens_.afterAngles(i) : tokens_.after(i))
      if (tokens_[i - 1].isAnyOf({"(", ","}) && startsParameter(i)) return true;
    return false;
  }

  bool startsParameter(size_t i) const {
    while (tokens_[i].kind == Token::Identifier && tokens_[i + 1].text == "::") i += 2;
    const Token& first = tokens_[i];
    const Token& next = tokens_[i + 1];
    if (first.kind == Token::Identifier)
      return next.kind == Token::Identifier ||
             (tokens_[i - 1].text != "::" && meaningOf_(first.link).isType &&
              !meaningOf_(first.link).isValue && next.isAnyOf({"*", "&", ",", ")"}));
    return first.isAnyOf({"const", "struct", "enum", "void", "bool", "char", "short", "int", "long",
                          "unsigned", "signed", "float", "double"}) &&
           !next.isAnyOf({"(", "{"});
  }

  bool needsNoCompleteType() const {
    for (size_t i = own_.begin; i < own_.end; ++i) {
      i = tokens_.afterAttributes(i);
      const Token& token = tokens_[i];
      if (token.isAnyOf({"<", "[", "{", "decltype", "__decltype", "typeof", "__typeof",
                         "__typeof__", "noexcept", "throw", "sizeof"}) ||
          (token.text == "::" && tokens_[i - 1].text != "std") ||
          (token.text == "=" && i != own_.headEnd))
        return false;
    }
    return true;
  }

  const Tokens& tokens_;
  const Declaration& own_;
  Meanings meaningOf_;
};

}  // namespace

Form formOf(const Tokens& tokens, const Declaration& declaration, Meanings meaningOf) {
  return FormReader(tokens, declaration, meaningOf).read();
}

bool isPlain(const Tokens& tokens, const Declaration& declaration, Meanings meaningOf) {
  bool isInExpression = false;
  for (size_t i = declaration.begin; i < declaration.end; ++i) {
    i = tokens.afterAttributes(i);
    const Token& token = tokens[i];
    const Token& next = tokens[tokens.afterAttributes(i + 1)];
    const bool isAliased = token.text == "=" && tokens[declaration.head].text == "using";
    if (token.isAnyOf({"[", "=", ":", ";", "]"}))
      isInExpression = !isAliased && !token.isAnyOf({";", "]"});
    if (token.isAnyOf({"<", "decltype", "__decltype", "typeof", "__typeof", "__typeof__",
                       "noexcept", "throw", "operator", "virtual"}) ||
        (token.text == "::" && tokens[i - 1].text != "std") ||
        (token.text == ")" && next.text == "{"))
      return false;
    if (token.kind != Token::Identifier) continue;
    // Whatever is neither a pointer's target nor a declarator must be a plain type.
    const Token& before = tokens[i - 1];
    const bool isDeclarator = i == declaration.name || before.kind == Token::Identifier ||
                              before.isAnyOf({"*", "&", ",", "}"}) ||
                              (before.kind == Token::Keyword && !next.isWord() && next.text != "(");
    const Meaning meaning = meaningOf(token.link);
    if (isInExpression || ((next.isWord() || !isDeclarator) && !next.isAnyOf({"*", "&", "::"}) &&
                           (!meaning.isType || meaning.isIntricate)))
      return false;
  }
  return true;
}

bool hasUnknownAttribute(const Tokens& tokens, const Declaration& declaration) {
  for (size_t i = declaration.begin; i < declaration.end; ++i) {
    const Token& token = tokens[i];
    if (token.kind == Token::Directive &&
        !startsWithAny(token.text, {"#pragma unroll", "#pragma nounroll", "#pragma clang loop"}))
      return true;
    if ((token.isAnyOf({"__attribute__", "__attribute"}) && !areHarmless(tokens, i + 1)) ||
        (token.text == "[" && tokens[i + 1].text == "[" && !areHarmless(tokens, i)) ||
        token.text == "__declspec")
      return true;
  }
  return false;
}

bool bindsToNext(const Tokens& tokens, size_t index) {
  return tokens[index].kind == Token::Directive &&
         !startsWithAny(tokens[index].text,
                        {"#pragma GCC diagnostic", "#pragma clang diagnostic", "#pragma nv_diag",
                         "#pragma GCC visibility", "#pragma pack", "#pragma once"});
}

}  // namespace fatlink
