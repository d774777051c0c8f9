#include "compile/code/tokens.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include "compile/code/markers.h"

namespace fatlink {
namespace {

constexpr llvm::StringRef kKeywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false final float for friend goto if inline int long mutable namespace new noexcept "
    "not not_eq nullptr operator or or_eq private protected public register reinterpret_cast "
    "requires return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof union unsigned using virtual "
    "void volatile wchar_t while xor xor_eq __alignof__ __asm __asm__ __attribute __attribute__ "
    "__decltype __extension__ __inline __inline__ __restrict __restrict__ __typeof __typeof__";

// GCC spells other characters as \u00e9.
bool continuesWord(char c) {
  return static_cast<unsigned char>((c | ' ') - 'a') < 26 || c == '_' || llvm::isDigit(c) ||
         c == '$' || c == '\\' || !llvm::isASCII(c);
}

size_t numberLength(llvm::StringRef text) {
  size_t i = 1;
  while (i < text.size() && (continuesWord(text[i]) || text[i] == '.' || text[i] == '\'' ||
                             (llvm::is_contained({'+', '-'}, text[i]) &&
                              llvm::is_contained({'e', 'p'}, llvm::toLower(text[i - 1])))))
    ++i;
  return i;
}

std::vector<llvm::StringRef> wordsOutsideLiterals(llvm::StringRef text) {
  std::vector<llvm::StringRef> words;
  while (!text.empty()) {
    const llvm::StringRef word = text.take_while(continuesWord);
    if (!word.empty()) words.push_back(word);
    text = text.substr(text.front() == '"' ? literalLength(text, "")
                                           : std::max<size_t>(word.size(), 1));
  }
  return words;
}

}  // namespace

class Tokens::Lexer {
 public:
  Lexer(Tokens& all, const Strings& systemDirectories)
      : all_(all), systemDirectories_(systemDirectories) {
    for (const llvm::StringRef keyword : llvm::split(kKeywords, ' ')) intern(keyword);
    lastKeyword_ = all_.names_.size();
  }

  bool read(llvm::StringRef text) {
    all_.tokens_.reserve(text.size() / 5);
    for (; !text.empty() && isPlain_; text = text.substr(1)) {
      place_.start = text.data();
      if (text.ltrim(" \t").starts_with("#")) {
        const llvm::StringRef line = text.split('\n').first;
        readDirective(line.ltrim());
        text = text.drop_front(line.size());
      } else {
        text = readLine(text);
      }
      ++place_.number;
    }
    all_.tokens_.resize(all_.tokens_.size() + kPadding);
    return isPlain_ && open_.empty();
  }

 private:
  Name intern(llvm::StringRef word) {
    return all_.names_.try_emplace(word, all_.names_.size() + 1).first->second;
  }

  void add(llvm::StringRef text, Token::Kind kind, uint32_t link = 0) {
    if (all_.lines_.back().start != place_.start) all_.lines_.push_back(place_);
    all_.tokens_.push_back({text, static_cast<uint32_t>(all_.lines_.size() - 1), link, kind});
  }

  // Returns the text from the line's end on.
  llvm::StringRef readLine(llvm::StringRef text) {
    while (!text.empty() && text.front() != '\n') {
      size_t length = 1;
      if (llvm::isDigit(text.front())) {
        length = numberLength(text);
        add(text.take_front(length), Token::Literal);
      } else if (!llvm::isSpace(text.front())) {
        length = readToken(text);
      }
      text = text.substr(length);
    }
    return text;
  }

  size_t readToken(llvm::StringRef text) {
    size_t length = 0;
    while (length < text.size() && continuesWord(text[length])) ++length;
    const llvm::StringRef word = text.take_front(length);
    const llvm::StringRef rest = text.drop_front(length);
    if ((rest.starts_with('"') || rest.starts_with('\'')) &&
        llvm::is_contained({"", "u8", "u", "U", "L", "R", "u8R", "uR", "UR", "LR"}, word)) {
      add(text.take_front(length + literalLength(rest, word)), Token::Literal);
      place_.number += all_.tokens_.back().text.count('\n');
    } else if (length != 0) {
      const Name name = intern(word);
      add(word, name <= lastKeyword_ ? Token::Keyword : Token::Identifier, name);
    } else {
      readPunctuation(text.take_front(2));
    }
    return all_.tokens_.back().text.size();
  }

  void readPunctuation(llvm::StringRef two) {
    const char c = two.front();
    const auto is = [&](const char* pair) {
      return c == pair[0] && two.drop_front().starts_with(pair[1]);
    };
    if (is("/*") || is("//") || is("<%") || is("%>") || is("%:")) isPlain_ = false;
    add(is("::") || is("->") ? two : two.take_front(), Token::Punctuation);
    const uint32_t index = all_.tokens_.size() - 1;
    if (c == '(' || c == '[' || c == '{') open_.push_back(index);
    if (c != ')' && c != ']' && c != '}') return;
    const char opening = c == ')' ? '(' : c == ']' ? '[' : '{';
    isPlain_ &= !open_.empty() && all_.tokens_[open_.back()].text.front() == opening;
    if (!isPlain_) return;
    all_.tokens_[open_.back()].link = index;
    all_.tokens_.back().link = open_.back();
    open_.pop_back();
  }

  void readDirective(llvm::StringRef line) {
    if (const std::optional<LineMarker> marker = parseMarker(line)) return follow(*marker);
    if (line.starts_with("#define ") || line.starts_with("#undef "))
      return definitions_[line.split(' ').second.take_while(continuesWord)].push_back(line);

    ExpandedDirective directive{line.str()};
    llvm::SetVector<llvm::StringRef> words;
    words.set_union(wordsOutsideLiterals(line));
    for (size_t i = 0; i < words.size(); ++i) {
      directive.names.push_back(intern(words[i]));
      const llvm::SmallVector<llvm::StringRef, 1> definitions = definitions_.lookup(words[i]);
      all_.dependsOnMacroStack_ |= definitions.size() > 1;
      for (const llvm::StringRef definition : definitions) {
        directive.text += definition;
        words.set_union(wordsOutsideLiterals(definition));
        isPlain_ &= !definition.contains("##");
      }
      isPlain_ &= !llvm::is_contained({"__LINE__", "__FILE__", "__COUNTER__"}, words[i]);
    }
    add(line, Token::Directive, all_.directives_.size());
    all_.directives_.push_back(std::move(directive));
  }

  // The first marker names the source.
  void follow(const LineMarker& marker) {
    place_.number = marker.line - 1;
    if (!marker.file) return;
    place_.isQuiet = marker.flags.contains('3');
    const auto [known, isNew] = fileNumbers_.try_emplace(*marker.file, all_.files_.size());
    place_.file = known->second;
    if (!isNew) return;
    CodeFile file{unescapeFile(*marker.file), CodeFile::Header};
    const auto holdsIt = [&](const std::string& directory) {
      return file.path.starts_with(directory + "/");
    };
    if (place_.file == 1)
      file.role = CodeFile::Source;
    else if (place_.isQuiet || file.path.starts_with('<') || file.path.ends_with('/') ||
             std::ranges::any_of(systemDirectories_, holdsIt))
      file.role = CodeFile::System;
    all_.files_.push_back(std::move(file));
  }

  Tokens& all_;
  const Strings& systemDirectories_;
  Name lastKeyword_ = 0;
  CodeLine place_;
  bool isPlain_ = true;
  std::vector<uint32_t> open_;
  llvm::DenseMap<llvm::StringRef, uint32_t> fileNumbers_;
  llvm::DenseMap<llvm::StringRef, llvm::SmallVector<llvm::StringRef, 1>> definitions_;
};

std::optional<Tokens> Tokens::of(std::string_view preprocessed, const Strings& systemDirectories) {
  Tokens tokens;
  if (!Lexer(tokens, systemDirectories).read(preprocessed)) return std::nullopt;
  return tokens;
}

size_t Tokens::after(size_t index) const {
  const Token& token = tokens_[index];
  return std::max<size_t>(index, token.kind == Token::Punctuation ? token.link : 0) + 1;
}

size_t Tokens::afterAttributes(size_t index) const {
  for (;;) {
    const Token& token = tokens_[index];
    if (token.kind == Token::Keyword && token.isAnyOf({"__attribute__", "__attribute", "alignas"}))
      index = std::min(after(index + 1), end());
    else if (token.text == "[" && tokens_[index + 1].text == "[")
      index = after(index);
    else
      return index;
  }
}

size_t Tokens::afterAngles(size_t index) const {
  for (size_t depth = 0; index < end() && !tokens_[index].isAnyOf({";", ")", "]", "}", "{"});
       index = after(index)) {
    if (tokens_[index].text == "<") ++depth;
    if (tokens_[index].text == ">" && --depth == 0) return index + 1;
  }
  return 0;
}

bool Tokens::holds(size_t first, size_t last, Texts texts) const {
  for (; first < last; ++first)
    if (tokens_[first].isAnyOf(texts)) return true;
  return false;
}

}  // namespace fatlink
