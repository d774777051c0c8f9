// A declaration *mentions* each identifier in it, in any scope and any meaning. One of a known form
// (forms.h) is *dropped* if no declaration that stays mentions a name which it declares. So all of
// a name's overloads and specialisations stay or go together. Nothing outside the project's headers
// is dropped.
//
// A declaration that nobody names can still matter in three ways, and then stays:
//
// - It may instantiate a class early, and so fix what a later declaration would have changed. It
//   must therefore be *final*: nothing that it leads to by mentions is declared again after it.
// - It may instantiate a function at once, for the return type or for a constant, and that may
//   instantiate a kernel or a variable.
// - It may be the only user of something static, which a compiler would otherwise warn of or drop.
#include "compile/code/reach.h"

#include "compile/code/forms.h"

namespace fatlink {
namespace {

constexpr uint32_t kNever = UINT32_MAX;

class ReachAnalysis {
 public:
  ReachAnalysis(const Tokens& tokens, const std::vector<Declaration>& declarations)
      : tokens_(tokens),
        declarations_(declarations),
        nodes_(declarations.size()),
        names_(tokens.nameCount()) {
    for (const Declaration& declaration : declarations)
      if (roleOf(declaration) == CodeFile::System)
        forEachMention(tokens, declaration, [&](Name name) { names_[name].isSystem = true; });
    for (uint32_t number = 0; number < declarations.size(); ++number) add(number);
  }

  std::vector<Fate> run(const std::vector<bool>& mustStay) {
    const std::vector<bool> emits = thoseThatMayEmit();
    const std::vector<uint32_t> settled = placesOfSettling(emits);
    std::vector<bool> stays(nodes_.size());
    for (uint32_t number = 0; number < nodes_.size(); ++number) {
      const Node& node = nodes_[number];
      const bool isStruct = !declarations_[number].isTemplate() && emits[number];
      stays[number] =
          node.form == Form::Other || mustStay[number] ||
          (node.form == Form::Instantiating && (settled[number] > number || isStruct)) ||
          std::ranges::any_of(node.mentions, [&](Name name) { return names_[name].isWatched; }) ||
          std::ranges::any_of(node.declares, [&](Name name) { return names_[name].isSystem; });
    }
    keepMentioned(stays);

    std::vector<Fate> all(nodes_.size());
    for (uint32_t number = 0; number < nodes_.size(); ++number) {
      all[number] = {!stays[number], isUnusedStatic(number)};
      for (const Name name : nodes_[number].mentions)
        for (const uint32_t other : names_[name].declarers)
          if (!stays[number] && !stays[other] && other < number) all[number].needs.push_back(other);
    }
    return all;
  }

 private:
  struct Node {
    Form form = Form::Other;
    llvm::SmallVector<Name, 2> declares;  // All that it may declare, or change the meaning of.
    std::vector<Name> mentions;           // Only in the project's files.
  };

  struct NameFacts : Meaning {
    llvm::SmallVector<uint32_t, 1> declarers;
    llvm::SmallVector<uint32_t, 1> mentioners;  // Only in the project's files.
    bool isSystem = false;                      // A system header mentions it.
    bool isGlobalClass = false;
    bool isWatched = false;  // It matters whether it is used.
  };

  CodeFile::Role roleOf(const Declaration& declaration) const {
    return std::min(tokens_.fileOf(declaration.begin).role,
                    tokens_.fileOf(declaration.end - 1).role);
  }

  bool headHolds(const Declaration& own, Texts texts) const {
    return tokens_.holds(own.head, own.name == 0 ? own.headEnd : own.name, texts);
  }

  bool isClass(const Declaration& own) const {
    const size_t key = own.head + (tokens_[own.head].text == "typedef" ? 1 : 0);
    return isClassKey(tokens_[key]) && tokens_.afterAttributes(key + 1) == own.name;
  }

  void add(uint32_t number) {
    const Declaration& own = declarations_[number];
    Node& node = nodes_[number];
    const auto meaningOf = [&](Name name) -> Meaning { return names_[name]; };
    const CodeFile::Role role = roleOf(own);
    if (role != CodeFile::System)
      forEachMention(tokens_, own, [&](Name name) {
        auto& mentioners = names_[name].mentioners;
        if (!mentioners.empty() && mentioners.back() == number) return;
        mentioners.push_back(number);
        node.mentions.push_back(name);
      });
    if (role == CodeFile::Header && &tokens_.fileOf(own.begin) == &tokens_.fileOf(own.end - 1) &&
        !bindsToNext(tokens_, own.begin - 1) && endsPlainly(number - 1))
      node.form = formOf(tokens_, own, meaningOf);
    findDeclared(own, role, node);
    for (const Name name : node.declares) names_[name].declarers.push_back(number);
    if (role != CodeFile::System && isWatched(own, role))
      for (const Name name : node.declares) names_[name].isWatched = true;
    if (own.isGlobal && tokens_[own.head].text == "typedef" && isClassKey(tokens_[own.head + 1]) &&
        tokens_[own.head + 2].kind == Token::Identifier && tokens_[own.head + 3].text == "*")
      names_[tokens_[own.head + 2].link].isGlobalClass = true;
    if (own.name == 0 || (tokens_[own.head].text == "using" && own.name != own.head + 1)) return;

    const bool isEnumeration = headHolds(own, {"enum"}) &&
                               tokens_.holds(own.headEnd, own.end, {"{"}) &&
                               tokens_[own.name + 1].text != "(";
    const bool isType = isEnumeration || isClass(own) || headHolds(own, {"typedef", "using"});
    const bool isIntricate = isType && !isEnumeration && !isPlain(tokens_, own, meaningOf);
    for (const Name name : {tokens_[own.name].link, secondNameOf(own)}) {
      (isType ? names_[name].isType : names_[name].isValue) = true;
      names_[name].isIntricate |= isIntricate;
    }
    names_[tokens_[own.name].link].isGlobalClass |= own.isGlobal && isClass(own);
  }

  // As in `typedef struct Tag {...} name;`, or else 0.
  Name secondNameOf(const Declaration& own) const {
    const Token& last = tokens_[own.end - 2];
    return tokens_[own.head].text == "typedef" && last.kind == Token::Identifier ? last.link : 0;
  }

  // The braces of a requires-expression look like a function's body.
  bool endsPlainly(uint32_t number) const {
    return number >= nodes_.size() || tokens_[declarations_[number].end - 1].text == ";" ||
           !tokens_.holds(declarations_[number].begin, declarations_[number].headEnd, {"requires"});
  }

  // Of a system header only the specialisations count, since the rest would tie every name to the
  // end of the last such header.
  void findDeclared(const Declaration& own, CodeFile::Role role, Node& node) const {
    const Name name = own.name == 0 ? 0 : tokens_[own.name].link;
    const bool isSpecialisation =
        own.isTemplate() && name != 0 && tokens_[own.name + 1].text == "<";
    if (role == CodeFile::System) {
      if (isSpecialisation) node.declares.push_back(name);
      return;
    }
    // The definition of a member changes nothing for a template, unless it can be evaluated.
    if (name != 0 && tokens_[own.name - 1].text == "::" && !own.isTemplate() && !isClass(own) &&
        !headHolds(own, {"const", "constexpr", "auto"}))
      return;
    if (name != 0) node.declares.push_back(name);
    if (secondNameOf(own) != 0) node.declares.push_back(secondNameOf(own));
    if (node.form != Form::Other) addElaboratedNames(own, node);
    // An operator, or an overload that a system header may call, changes what its types can do.
    if (name == 0 || names_[name].isSystem || tokens_[own.name - 1].text == "::")
      addTypesInHead(own, node);
  }

  // `void f(struct S*)` declares S, unless that is known.
  void addElaboratedNames(const Declaration& own, Node& node) const {
    for (size_t i = own.begin, parametersEnd = 0; i < own.end; ++i) {
      if (tokens_[i].text == "template" && tokens_[i + 1].text == "<")
        parametersEnd = std::max(parametersEnd, tokens_.afterAngles(i + 1));
      if (!isClassKey(tokens_[i])) continue;
      const size_t name = tokens_.afterAttributes(i + 1);
      const Token& next = tokens_[name + 1];
      const bool isParameter =
          i < parametersEnd && tokens_[i].text == "class" && next.isAnyOf({",", ">", "="});
      if (tokens_[name].kind == Token::Identifier && !names_[tokens_[name].link].isGlobalClass &&
          !next.isAnyOf({"{", ":", "::", "<"}) && !isParameter)
        node.declares.push_back(tokens_[name].link);
    }
  }

  // Without the names of parameters, which are too common.
  void addTypesInHead(const Declaration& own, Node& node) const {
    for (size_t i = own.head; i < own.headEnd; ++i) {
      i = tokens_.afterAttributes(i);
      const Token& token = tokens_[i];
      const Token& before = tokens_[i - 1];
      const bool isParameter = tokens_[i + 1].isAnyOf({",", ")", "="}) && i != own.name &&
                               !before.isAnyOf({"(", ",", "<", "::", "const", "struct", "enum"});
      if (token.kind == Token::Identifier && !isParameter && tokens_[i + 1].text != "::" &&
          !tokens_.holds(own.begin, own.head, {token.text}))
        node.declares.push_back(token.link);
    }
  }

  bool isWatched(const Declaration& own, CodeFile::Role role) const {
    if (own.isTemplate() || own.name == 0) return false;
    const bool isFunction = tokens_[own.name + 1].text == "(";
    if (own.isInUnnamedNamespace ||
        (!isFunction && headHolds(own, {"device", "constant", "shared", "managed"})))
      return true;
    if (role == CodeFile::Source) return headHolds(own, {"static", "const", "constexpr"});
    return headHolds(own, {"static"}) &&
           !(isFunction ? headHolds(own, {"inline", "__inline", "__inline__", "constexpr"})
                        : headHolds(own, {"constexpr"}) ||
                              (headHolds(own, {"const"}) && !headHolds(own, {"*"})));
  }

  bool isUnusedStatic(uint32_t number) const {
    const Declaration& own = declarations_[number];
    return own.isTemplate() && own.name != 0 &&
           names_[tokens_[own.name].link].mentioners.size() == 1 &&
           (own.isInUnnamedNamespace || headHolds(own, {"static"}));
  }

  // A template whose instances are emitted even if no code that runs needs them.
  bool mayEmit(const Declaration& own) const {
    if (!own.isTemplate()) return false;
    if (tokens_.holds(own.head, own.end, {"global"})) return true;
    if (!isClass(own))
      return tokens_[own.name + 1].text != "(" && !headHolds(own, {"using", "constexpr"});
    for (size_t i = own.headEnd; i < own.end; ++i) {
      if (tokens_[i].text != "static") continue;
      size_t end = i;
      while (end < own.end && !tokens_[end].isAnyOf({"(", ";", "=", "{"}))
        end = std::max(end + 1, tokens_.afterAttributes(end));
      if (tokens_[end].text != "(" && !tokens_.holds(i - 1, end, {"constexpr"})) return true;
    }
    return false;
  }

  // A function of it may be instantiated as soon as it is named.
  bool isEager(const Declaration& own) const {
    if (own.isTemplate() && !isClass(own))
      return headHolds(own, {"auto", "constexpr", "consteval"});
    return (own.isTemplate() || headHolds(own, {"auto"})) &&
           tokens_.holds(own.head, own.end, {"auto"});
  }

  // Calls `visit` for each declaration that leads to `start`, until it returns false.
  void spreadFrom(uint32_t start, llvm::function_ref<bool(uint32_t)> visit) const {
    for (std::vector<uint32_t> pending{start}; !pending.empty();) {
      const uint32_t number = pending.back();
      pending.pop_back();
      for (const Name name : nodes_[number].declares)
        for (const uint32_t user : names_[name].mentioners)
          if (visit(user)) pending.push_back(user);
    }
  }

  std::vector<bool> thoseThatMayEmit() const {
    std::vector<bool> emits(nodes_.size());
    const auto mark = [&](uint32_t user) {
      if (emits[user]) return false;
      emits[user] = true;
      return true;
    };
    for (uint32_t number = 0; number < nodes_.size(); ++number)
      if (!emits[number] && !nodes_[number].mentions.empty() && mayEmit(declarations_[number]))
        spreadFrom(number, mark);
    return emits;
  }

  // To instantiate such a class may emit a member, or define a friend that others can see.
  bool hasSideEffects(const Declaration& own) const {
    return own.isTemplate() && isClass(own) &&
           (hasUnknownAttribute(tokens_, own) ||
            (isEager(own) && tokens_.holds(own.head, own.end, {"friend"})));
  }

  // For each declaration, the last one that it leads to.
  std::vector<uint32_t> placesOfSettling(const std::vector<bool>& emits) const {
    std::vector<uint32_t> places(nodes_.size());
    const auto settle = [&](uint32_t number, uint32_t place) {
      spreadFrom(number, [&](uint32_t user) {
        if (places[user] >= place) return false;
        places[user] = place;
        return true;
      });
    };
    for (uint32_t number = 0; number < nodes_.size(); ++number) {
      const Declaration& own = declarations_[number];
      if (!nodes_[number].mentions.empty() &&
          ((emits[number] && isEager(own)) || hasSideEffects(own)))
        settle(number, kNever);
    }
    for (uint32_t number = nodes_.size(); number-- > 0;) settle(number, number);
    return places;
  }

  void keepMentioned(std::vector<bool>& stays) const {
    std::vector<uint32_t> pending;
    for (uint32_t number = 0; number < nodes_.size(); ++number)
      if (stays[number]) pending.push_back(number);
    std::vector<bool> isReached(names_.size());
    while (!pending.empty()) {
      const Node& node = nodes_[pending.back()];
      pending.pop_back();
      for (const Name name : node.mentions) {
        if (isReached[name]) continue;
        isReached[name] = true;
        for (const uint32_t other : names_[name].declarers) {
          if (!stays[other]) pending.push_back(other);
          stays[other] = true;
        }
      }
    }
  }

  const Tokens& tokens_;
  const std::vector<Declaration>& declarations_;
  std::vector<Node> nodes_;
  std::vector<NameFacts> names_;
};

}  // namespace

std::vector<Fate> fatesOf(const Tokens& tokens, const std::vector<Declaration>& declarations,
                          const std::vector<bool>& mustStay) {
  return ReachAnalysis(tokens, declarations).run(mustStay);
}

}  // namespace fatlink
