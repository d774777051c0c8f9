// A *reader* is a built-in such as __builtin_LINE, or a function that calls a reader in a default
// argument. A call of one takes the position of the call, so it is enough to find its name. That
// fails for what is called without a name: constructors, operators and members' initialisers.
#include "compile/code/positions.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>

#include <utility>

namespace fatlink {
namespace {

const Strings kBuiltInReaders = split(
    "__builtin_LINE __builtin_COLUMN __builtin_FILE __builtin_FILE_NAME __builtin_source_location",
    " ");

class ReaderSearch {
 public:
  ReaderSearch(const Tokens& tokens, const std::vector<Declaration>& declarations)
      : tokens_(tokens), declarations_(declarations) {
    for (const std::string& name : kBuiltInReaders) owners_[tokens.nameOf(name)] = 0;
    for (size_t i = Tokens::begin(); i < tokens.end(); ++i)
      if (isClassKey(tokens[i])) classes_.insert(tokens[tokens.afterAttributes(i + 1)].text);
  }

  std::optional<std::vector<bool>> run() {
    std::vector<bool> reads(declarations_.size());
    while (std::exchange(hasGrown_, false)) {
      for (size_t number = 0; number < reads.size(); ++number) {
        const Declaration& declaration = declarations_[number];
        for (size_t i = declaration.begin; i < declaration.end; ++i) {
          if (!callsReader(declaration, i)) continue;
          const Use use = i < declaration.head ? Use::Unknown : follow(declaration, i);
          if (use == Use::Unknown) return std::nullopt;
          if (use == Use::Call) reads[number] = true;
        }
      }
    }
    return reads;
  }

 private:
  enum class Use : uint8_t { None, Call, Unknown };

  // An identifier that follows a type is being declared.
  bool isDeclarator(const Declaration& declaration, size_t i) const {
    return tokens_[i - 1].kind == Token::Identifier ||
           tokens_[i - 1].isAnyOf({"void", "int", "unsigned", "bool", "long", "auto"}) ||
           (i == declaration.name && i != declaration.head);
  }

  // `T name(x = 1)` may define a variable, and `T name(int x = 1)` cannot.
  bool opensParameters(const Declaration& declaration, size_t bracket) const {
    return isDeclarator(declaration, bracket - 1) && tokens_[bracket + 1].isWord() &&
           (tokens_[bracket + 2].isWord() || tokens_[bracket + 2].text == "::");
  }

  // A member's name, such as `current`, means something else in code that never names its class.
  bool callsReader(const Declaration& declaration, size_t i) const {
    const auto reader = owners_.find(tokens_[i].link);
    if (tokens_[i].kind != Token::Identifier || reader == owners_.end()) return false;
    size_t next = tokens_[i + 1].text == "<" ? tokens_.afterAngles(i + 1) : i + 1;
    while (tokens_[next].text == ")") ++next;
    if (tokens_[next].text != "(") return false;
    bool isCalled = reader->second == 0 || tokens_[i - 1].isAnyOf({"::", ".", "->", "template"});
    forEachMention(tokens_, declaration, [&](Name name) { isCalled |= name == reader->second; });
    return isCalled;
  }

  // From the inside out.
  std::vector<size_t> bracketsAround(const Declaration& declaration, size_t at) const {
    std::vector<size_t> brackets;
    for (size_t i = declaration.begin; i < at;) {
      const bool encloses = tokens_.after(i) > at;
      if (encloses) brackets.insert(brackets.begin(), i);
      i = encloses ? i + 1 : tokens_.after(i);
    }
    return brackets;
  }

  bool isInInitialiser(size_t bracket, size_t at) const {
    bool follows = false;
    for (size_t i = bracket + 1; i < at; i = tokens_.after(i)) {
      if (tokens_[i].text == ";" || (tokens_[i].text == "{" && isBody(i))) follows = false;
      follows |= tokens_[i].text == "=" && tokens_[i + 1].text != "=" &&
                 !tokens_[i - 1].isAnyOf({"=", "!", "<", "operator"});
    }
    return follows;
  }

  // That of a function, or a block in one.
  bool isBody(size_t brace) const {
    size_t i = brace - 1;
    while (tokens_[i].isAnyOf({"const", "noexcept", "override", "&"})) --i;
    return tokens_[i].text == ")" &&
           !tokens_[tokens_[i].link - 1].isAnyOf({"alignas", "__attribute__", "decltype"});
  }

  // If the call is part of a default, its function becomes a reader.
  Use follow(const Declaration& declaration, size_t call) {
    if (isDeclarator(declaration, call)) return Use::None;
    const bool isClass =
        tokens_[declaration.headEnd].text != "=" && tokens_[declaration.name + 1].text != "(" &&
        tokens_.holds(declaration.head, declaration.headEnd, {"struct", "class", "union"});
    const std::vector<size_t> brackets = bracketsAround(declaration, call);
    for (const size_t bracket : brackets) {
      const Token& before = tokens_[bracket - 1];
      if (before.text == "decltype" || (tokens_[bracket].text == "{" && isBody(bracket))) break;
      if (tokens_[bracket].text == "{" && isClass &&
          (isInInitialiser(bracket, call) ||
           !tokens_.holds(bracket, tokens_[bracket].link, {";", ":"})))
        return Use::Unknown;
      if (tokens_[bracket].text != "(" || !isInInitialiser(bracket, call)) continue;
      if (before.isAnyOf({"for", "if", "while", "("})) break;
      if (before.kind != Token::Identifier || classes_.contains(before.text)) return Use::Unknown;
      const bool isMember = isClass && declaration.name != 0 && brackets.back() != bracket;
      addReader(before.link, isMember ? tokens_[declaration.name].link : 0);
      return opensParameters(declaration, bracket) ? Use::None : Use::Call;
    }
    return Use::Call;
  }

  void addReader(Name name, Name owner) {
    const auto [known, isNew] = owners_.try_emplace(name, owner);
    const bool hasOtherOwner = known->second != owner && known->second != 0;
    if (hasOtherOwner) known->second = 0;
    hasGrown_ |= isNew || hasOtherOwner;
  }

  const Tokens& tokens_;
  const std::vector<Declaration>& declarations_;
  llvm::DenseMap<Name, Name> owners_;  // Each reader's class, or 0.
  llvm::DenseSet<llvm::StringRef> classes_;
  bool hasGrown_ = true;
};

}  // namespace

bool mayReadPosition(std::string_view preprocessed) {
  return llvm::any_of(llvm::drop_begin(llvm::split(preprocessed, "__builtin_")), [](auto rest) {
    return contains(kBuiltInReaders, "__builtin_" + std::string(leadingWord(rest)));
  });
}

std::optional<std::vector<bool>> positionReaders(const Tokens& tokens,
                                                 const std::vector<Declaration>& declarations) {
  if (std::ranges::none_of(kBuiltInReaders, [&](auto& name) { return tokens.nameOf(name) != 0; }))
    return std::vector<bool>(declarations.size());
  return ReaderSearch(tokens, declarations).run();
}

}  // namespace fatlink
