#include "compile/code/reached_code.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/xxhash.h>

#include <map>

#include "compile/code/positions.h"
#include "compile/code/reach.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// clang names a lambda or an unnamed type after its position, as __PRETTY_FUNCTION__ shows.
bool mayHoldUnnamedType(const Tokens& tokens, const Declaration& declaration) {
  for (size_t i = declaration.begin; i < declaration.end; ++i) {
    i = tokens.afterAttributes(i);
    const Token& before = tokens[i - 1];
    if (tokens[i].text == "[" && before.kind != Token::Identifier &&
        !before.isAnyOf({"]", "operator"}))
      return true;
    if ((isClassKey(tokens[i]) || tokens[i].text == "enum") && before.text != "typedef" &&
        tokens[tokens.afterAttributes(i + 1)].isAnyOf({"{", ":"}))
      return true;
  }
  return false;
}

// Annotations and OpenMP's constructs record where they stand.
bool recordsOwnPosition(const Tokens& tokens, const Declaration& declaration) {
  for (size_t i = declaration.begin; i < declaration.end; ++i)
    if (tokens[i].kind == Token::Directive ? tokens[i].text.starts_with("#pragma omp")
                                           : tokens[i].text.contains("annotat"))
      return true;
  return false;
}

class Digester {
 public:
  Digester(const Tokens& tokens, FrontEndHabits habits) : tokens_(tokens), habits_(habits) {}

  std::optional<ReachedCode> run() {
    ReachedCode code;
    for (const CodeFile& file : tokens_.files()) {
      const bool isSystem = file.role == CodeFile::System;
      if (!isSystem && habits_.readsFiles && !readLines(file)) return std::nullopt;
      (isSystem ? code.systemFiles : code.projectFiles).push_back(file.path);
    }
    if (code.projectFiles.empty()) return std::nullopt;
    for (size_t i = Tokens::begin(); i < tokens_.end(); ++i)
      if (tokens_[i].kind == Token::Directive && !tokens_[i].text.contains(" ignored ") &&
          asksForWarningOfUse(tokens_[i].text))
        return std::nullopt;

    const std::vector<Declaration> declarations = declarationsOf(tokens_);
    const std::optional<std::vector<bool>> readers = positionReaders(tokens_, declarations);
    if (!readers) return std::nullopt;
    const std::vector<Fate> fates = fatesOf(tokens_, declarations, *readers);

    std::string kept;
    llvm::BLAKE3 prefix;
    std::vector<uint64_t> hashes(declarations.size());
    for (size_t number = 0; number < declarations.size(); ++number) {
      const Declaration& own = declarations[number];
      std::string text = textOf(own);
      const std::string plain = hashOfBytes(text);
      prefix.update(plain);
      text = fates[number].isUnusedStatic ? plain + " unused" : plain;
      if (fates[number].isDropped) {
        for (const uint32_t other : fates[number].needs) text += format(" {}", hashes[other]);
        hashes[number] =
            (llvm::xxh3_64bits(plain) & ReachedCode::kHashOfText) |
            (llvm::xxh3_64bits(format("{} {}", text, kept.size())) & ~ReachedCode::kHashOfText);
        code.dropped.push_back({hashes[number], llvm::toHex(prefix.final<16>())});
      } else {
        kept += (*readers)[number] || needsPositions(own) ? hashOf({text, positionsOf(own)}) : text;
      }
    }
    code.digest = hashOfBytes(kept);
    return code;
  }

 private:
  // False if the markers may not tell the truth about it.
  bool readLines(const CodeFile& file) {
    if (!isFile(file.path)) return false;
    const llvm::StringRef text = texts_[&file] = readFile(file.path);
    llvm::SmallVector<llvm::StringRef>& lines = lines_[&file];
    text.split(lines, '\n');
    return !(tokens_.dependsOnMacroStack() && text.contains("pop_macro")) &&
           std::ranges::none_of(lines, [](llvm::StringRef line) {
             if (line.rtrim().contains('\r')) return true;
             line = line.ltrim();
             if (!line.consume_front("#")) return false;
             line = line.ltrim();
             return line.starts_with("line") || (!line.empty() && llvm::isDigit(line.front()));
           });
  }

  bool needsPositions(const Declaration& own) const {
    return habits_.recordsPositions || (tokens_.fileOf(own.begin).role != CodeFile::System &&
                                        (recordsOwnPosition(tokens_, own) ||
                                         (namesTypes_ && mayHoldUnnamedType(tokens_, own))));
  }

  // Calls `visit` with the first and the last token of each of its lines.
  void forEachLine(const Declaration& own, llvm::function_ref<void(size_t, size_t)> visit) const {
    for (size_t first = own.begin, last = first; first < own.end; first = ++last) {
      while (last + 1 < own.end && tokens_[last + 1].line == tokens_[first].line) ++last;
      visit(first, last);
    }
  }

  // Warnings depend on the indentation too, and on the kind of file.
  std::string textOf(const Declaration& own) const {
    std::string text;
    const CodeFile* file = nullptr;
    uint32_t next = 0;  // The first line of that file which is not yet in the text.
    forEachLine(own, [&](size_t first, size_t last) {
      const CodeLine& line = tokens_.lineOf(first);
      text += static_cast<char>('0' + (2 * tokens_.fileOf(first).role) + (line.isQuiet ? 1 : 0));
      text.append(tokens_[first].text.begin() - line.start, ' ');
      text.append(tokens_[first].text.begin(), tokens_[last].text.end()) += '\n';
      if (tokens_[first].kind == Token::Directive) text += tokens_.directiveAt(first).text;
      if (file != &tokens_.fileOf(first)) next = line.number;
      file = &tokens_.fileOf(first);
      for (; next <= line.number; ++next) appendLine(*file, next, text);
    });
    return text;
  }

  // As it stands in its file, but for a comment at its end.
  void appendLine(const CodeFile& file, uint32_t number, std::string& text) const {
    const auto lines = lines_.find(&file);
    if (lines == lines_.end() || number - 1 >= lines->second.size()) return;
    llvm::StringRef line = lines->second[number - 1];
    if (const auto [code, comment] = line.split("//");
        !code.contains('"') && !comment.contains("*/"))
      line = code;
    if (!line.trim().empty()) text.append(line.rtrim()) += '\n';
  }

  std::string positionsOf(const Declaration& own) const {
    std::string positions;
    forEachLine(own, [&](size_t first, size_t) {
      positions.append(tokens_.fileOf(first).path) += ':';
      positions.append(std::to_string(tokens_.lineOf(first).number)) += '\n';
    });
    return positions;
  }

  const Tokens& tokens_;
  FrontEndHabits habits_;
  bool namesTypes_ = tokens_.nameOf("__PRETTY_FUNCTION__") != 0 ||
                     tokens_.nameOf("__builtin_dump_struct") != 0 ||
                     tokens_.nameOf("__builtin_source_location") != 0;
  std::map<const CodeFile*, std::string> texts_;
  std::map<const CodeFile*, llvm::SmallVector<llvm::StringRef>> lines_;
};

}  // namespace

std::optional<ReachedCode> ReachedCode::of(std::string_view preprocessed,
                                           const Strings& systemDirectories,
                                           FrontEndHabits habits) {
  const std::optional<Tokens> tokens = Tokens::of(preprocessed, systemDirectories);
  return tokens ? Digester(*tokens, habits).run() : std::nullopt;
}

bool asksForWarningOfUse(std::string_view text) {
  return std::ranges::any_of(
      split("everything documentation unused-const-variable unused-member-function", " "),
      [&](const std::string& name) {
        return llvm::StringRef(text).contains("-W" + name) ||
               llvm::StringRef(text).contains("-Werror=" + name);
      });
}

}  // namespace fatlink
