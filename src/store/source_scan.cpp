#include "store/source_scan.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "store/inputs.h"
#include "support/argv.h"
#include "support/files.h"

namespace fatlink {
namespace {

// "a.h" or <a.h> at the start of the text, without its delimiters.
llvm::StringRef leadingHeaderName(llvm::StringRef text) {
  if (!text.starts_with("\"") && !text.starts_with("<")) return "";
  return text.drop_front().split(text.front() == '<' ? '>' : '"').first;
}

// The length of the string literal that `text` opens. `before` is the character in front of it.
size_t stringLength(llvm::StringRef text, char before) {
  if (before == '\'' || before == '\\') return 1;  // It is the character '"'.
  if (const llvm::StringRef delimiter = text.substr(1, 17).split('(').first;
      before == 'R' && delimiter.size() < 17 &&
      delimiter.find_first_of(" \"\n)") == std::string::npos)
    return std::min(text.find(")" + delimiter.str() + "\""), text.size()) + delimiter.size() + 2;
  size_t end = 1;
  while (end < text.size() && text[end] != '\n' && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

// The text with continued lines joined and comments removed.
std::string withoutComments(std::string_view source) {
  const std::string text = replaceAll(replaceAll(source, "\\\r\n", ""), "\\\n", "");
  std::string plain;
  plain.reserve(text.size());
  for (llvm::StringRef rest = text; !rest.empty();) {
    const llvm::StringRef code = rest.take_until([](char c) { return c == '/' || c == '"'; });
    plain += code;
    rest = rest.substr(code.size());
    if (rest.starts_with("//")) {
      rest = rest.substr(rest.find('\n'));
    } else if (rest.starts_with("/*")) {
      rest = rest.substr(2).split("*/").second;
      plain += ' ';
    } else {
      const size_t end =
          rest.starts_with("\"") ? stringLength(rest, plain.empty() ? ' ' : plain.back()) : 1;
      plain += rest.take_front(end);
      rest = rest.substr(end);
    }
  }
  return plain;
}

bool hasWordOf(llvm::StringRef text, const llvm::StringSet<>& words) {
  while (!(text = text.drop_until([](char c) { return llvm::isAlpha(c) || c == '_'; })).empty()) {
    const llvm::StringRef word = leadingWord(text);
    if (words.contains(word)) return true;
    text = text.substr(word.size());
  }
  return false;
}

// What one file says, whichever compile reads it.
struct FileScan {
  Strings quotedIncludes;
  Strings angledIncludes;
  Strings conditions;                              // What follows each #if and #elif.
  std::multimap<std::string, std::string> macros;  // From a name to its parameters and its body.
  bool includesInAssembly = false;
  bool includesMacro = false;
  bool embeds = false;
  bool readsClock = false;
  bool readsOtherPath = false;  // That of the source, or of the file that calls a function.

  void addBuiltIns(llvm::StringRef text) {
    for (size_t at = 0; (at = text.find("__", at)) != std::string::npos;) {
      const std::string_view word = leadingWord(text.substr(at));
      readsClock |= word == "__DATE__" || word == "__TIME__" || word == "__TIMESTAMP__";
      readsOtherPath |= word == "__BASE_FILE__" || word == "__builtin_FILE" ||
                        word == "__builtin_source_location";
      at += word.size();
    }
  }

  void addMacro(llvm::StringRef definition) {
    const llvm::StringRef name = leadingWord(definition);
    macros.emplace(name, definition.substr(name.size()));
  }
};

FileScan scanText(std::string_view source) {
  FileScan scan;
  if (source.substr(0, 4096).find('\0') != std::string_view::npos) return scan;
  const std::string text = withoutComments(source);
  scan.includesInAssembly = mayIncludeInAssembly(text);
  scan.addBuiltIns(text);
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    line = line.drop_while([](char c) { return llvm::isSpace(c) || !llvm::isASCII(c); });
    if (!line.consume_front("#") && !line.consume_front("%:")) continue;
    const llvm::StringRef directive = leadingWord(line.ltrim());
    const llvm::StringRef rest = line.ltrim().substr(directive.size()).trim();
    if (directive == "include" || directive == "include_next" || directive == "import") {
      const llvm::StringRef name = leadingHeaderName(rest);
      scan.includesMacro |= name.empty();
      if (!name.empty())
        (rest.starts_with("<") ? scan.angledIncludes : scan.quotedIncludes).emplace_back(name);
    }
    scan.embeds |= directive == "embed";
    if (directive == "if" || directive == "elif") scan.conditions.emplace_back(rest);
    if (directive == "define") scan.addMacro(rest);
  }
  return scan;
}

// The sources of a library read the same headers over and over.
std::shared_ptr<const FileScan> scanFile(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<std::string, std::shared_ptr<const FileScan>>> known;
  const std::string status = statusOf(path);
  const std::scoped_lock lock(mutex);
  auto& [scannedAt, scan] = known[path];
  if (!scan || scannedAt != status)
    scan =
        std::make_shared<FileScan>(isFile(path) ? scanText(MappedFile(path).bytes()) : FileScan());
  scannedAt = status;
  return scan;
}

// The last one is of the -D flags.
std::vector<std::shared_ptr<const FileScan>> scansOf(const Strings& files, const Strings& macros) {
  std::vector<std::shared_ptr<const FileScan>> scans;
  scans.reserve(files.size() + 1);
  for (const std::string& file : files) scans.push_back(scanFile(file));
  FileScan flags;
  for (std::string macro : macros) {
    if (const size_t equals = macro.find('='); equals != std::string::npos) macro[equals] = ' ';
    flags.addMacro(macro);
    flags.addBuiltIns(macro);
  }
  scans.push_back(std::make_shared<FileScan>(flags));
  return scans;
}

// Follows a condition through every definition that any of the files gives its macros.
class ConditionReader {
 public:
  // Stands for the argument of a macro that hands it to __has_include.
  static constexpr std::string_view kOperand = "\n";

  explicit ConditionReader(std::vector<std::shared_ptr<const FileScan>> scans)
      : scans_(std::move(scans)) {}

  // The names that the text may ask for. An empty one could not be made out.
  std::set<std::string> namesIn(llvm::StringRef text, llvm::StringRef parameter = "") {
    std::set<std::string> names;
    while (!(text = text.drop_until([](char c) { return llvm::isAlpha(c) || c == '_'; })).empty()) {
      const llvm::StringRef word = leadingWord(text);
      text = text.substr(word.size()).ltrim();
      if (word == "defined") {
        text = text.ltrim("( \t");
        text = text.substr(leadingWord(text).size());
        continue;
      }
      for (const std::string& name : namesBehind(word.str())) {
        if (name != kOperand)
          names.insert(name);
        else if (text.starts_with("("))
          names.merge(operandAt(text.drop_front().ltrim(), parameter));
        else
          names.emplace(parameter.empty() && text.empty() ? kOperand : "");
      }
    }
    return names;
  }

 private:
  Strings definitionsOf(const std::string& macro) const {
    Strings found;
    for (const auto& scan : scans_)
      for (auto [each, end] = scan->macros.equal_range(macro); each != end; ++each)
        found.push_back(each->second);
    return found;
  }

  std::set<std::string> operandAt(llvm::StringRef text, llvm::StringRef parameter) const {
    if (const llvm::StringRef name = leadingHeaderName(text); !name.empty()) return {name.str()};
    const llvm::StringRef word = leadingWord(text);
    if (!text.substr(word.size()).ltrim().starts_with(")")) return {""};
    if (word == parameter) return {std::string(kOperand)};
    std::set<std::string> names;
    for (const std::string& body : definitionsOf(word.str()))
      names.emplace(leadingHeaderName(llvm::StringRef(body).ltrim()));
    return names;
  }

  const std::set<std::string>& namesBehind(const std::string& word) {
    const auto [entry, isNew] = known_.try_emplace(word);
    if (!isNew) return entry->second;
    if (word == "__has_include" || word == "__has_include_next" || word == "__has_embed")
      return entry->second = {std::string(kOperand)};
    std::set<std::string> names;
    for (const std::string& definition : definitionsOf(word)) {
      const auto [parameters, body] = llvm::StringRef(definition).split(')');
      if (!definition.starts_with('('))
        names.merge(namesIn(llvm::StringRef(definition).trim()));
      else if (const llvm::StringRef only = parameters.drop_front().trim(); only == "...")
        names.merge(namesIn(body, "__VA_ARGS__"));
      else
        names.merge(namesInFunction(body, only));
    }
    return entry->second = names;
  }

  // Which of several arguments a macro hands on is not followed.
  std::set<std::string> namesInFunction(llvm::StringRef body, llvm::StringRef parameters) {
    if (!parameters.contains(',')) return namesIn(body, parameters);
    std::set<std::string> names;
    for (const std::string& parameter : split(parameters.str(), ", "))
      for (const std::string& name : namesIn(body, parameter))
        names.insert(name == kOperand ? "" : name);
    return names;
  }

  std::vector<std::shared_ptr<const FileScan>> scans_;
  std::map<std::string, std::set<std::string>> known_;
};

}  // namespace

// A directive may be in any case, spread over adjacent literals, or follow an escape such as \n.
bool mayIncludeInAssembly(std::string_view text) {
  std::string literals;
  for (size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    if (at > 0 && text[at - 1] == '\'' && text.substr(at + 1).starts_with('\'')) continue;
    const bool isRaw = at > 0 && text[at - 1] == 'R';
    size_t end = at + 1;
    if (isRaw) {
      const std::string_view delimiter = text.substr(end, text.find('(', end) - end);
      end = text.find(")" + std::string(delimiter) + '"', end);
      if (end != std::string_view::npos) end += delimiter.size() + 1;
    } else {
      while (end < text.size() && text[end] != '"' && text[end] != '\n')
        end += text[end] == '\\' ? 2 : 1;
    }
    end = std::min(end, text.size() - 1);
    literals += llvm::StringRef(text).slice(at + 1, end).lower();
    at = end;
  }
  for (const std::string_view directive : {".incbin", ".include"})
    for (const llvm::StringRef rest : llvm::drop_begin(llvm::split(literals, directive)))
      if (directive == ".incbin" || rest.starts_with(" ") || rest.starts_with("\\") ||
          rest.starts_with("\"") || rest.starts_with("\t"))
        return true;
  return false;
}

Lookups lookupsOf(const Strings& files, const Strings& macros) {
  const std::vector<std::shared_ptr<const FileScan>> scans = scansOf(files, macros);
  ConditionReader reader(scans);
  Lookups all{.readsClock = scans.back()->readsClock};
  std::set<std::string> included;
  std::set<std::string> paths;
  std::set<std::string> names;
  std::set<std::string> askers;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto beside = [&](const std::string& name) {
      paths.insert(name.starts_with('/') ? name : directoryOf(files[i]) + "/" + name);
    };
    std::ranges::for_each(scans[i]->quotedIncludes, beside);
    for (const Strings* list : {&scans[i]->quotedIncludes, &scans[i]->angledIncludes})
      included.insert(list->begin(), list->end());
    if (scans[i]->includesMacro) all.askersOfMacroNames.push_back(directoryOf(files[i]));
    all.includesInAssembly |= scans[i]->includesInAssembly;
    all.embeds |= scans[i]->embeds;
    all.readsClock |= scans[i]->readsClock;
    for (const std::string& condition : scans[i]->conditions) {
      for (const std::string& name : reader.namesIn(condition)) {
        if (name.empty() || name == ConditionReader::kOperand) {
          askers.insert(directoryOf(files[i]));
          continue;
        }
        beside(name);
        names.insert(name);
      }
    }
  }
  for (const std::string& file : files) paths.erase(file);
  all.paths = {paths.begin(), paths.end()};
  all.names = {names.begin(), names.end()};
  all.askersOfAnyName = {askers.begin(), askers.end()};
  all.included = {included.begin(), included.end()};
  return all;
}

// clang names a lambda after its file, so a function's name may hold a path. glibc's assert is a
// macro, and takes the path of the file that uses it.
Strings filesThatMayReadTheirPath(const Strings& files, const Strings& macros,
                                  const Strings& suspects) {
  if (suspects.empty()) return {};
  const std::vector<std::shared_ptr<const FileScan>> scans = scansOf(files, macros);
  for (size_t i = 0; i < scans.size(); ++i)
    if (scans[i]->readsOtherPath && (i == files.size() || fileName(files[i]) != "assert.h"))
      return suspects;

  llvm::StringSet<> words{"__FILE__", "__builtin_FILE", "__PRETTY_FUNCTION__"};
  for (size_t known = 0; std::exchange(known, words.size()) != words.size();)
    for (const auto& scan : scans)
      for (const auto& [name, definition] : scan->macros)
        if (hasWordOf(definition, words)) words.insert(name);
  Strings found = suspects;
  std::erase_if(found, [&](const std::string& file) {
    return !hasWordOf(withoutComments(MappedFile(file).bytes()), words);
  });
  return found;
}

}  // namespace fatlink
