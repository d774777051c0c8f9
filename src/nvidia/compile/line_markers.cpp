#include "nvidia/compile/line_markers.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

// Stable numbers have ten digits, which no real line has, and stay below the limit of 2^31 that C++
// sets for #line. They are spaced out because cudafe++ may count a line or two on from one.
constexpr uint32_t kFirstNumber = 1'000'000'000;
constexpr uint32_t kNumberSpacing = 4;
constexpr uint32_t kNumberCount = 250'000'000;
constexpr size_t kShortLine = 20;

struct LineMarker {
  uint64_t line = 0;
  std::optional<llvm::StringRef> file;  // With its escapes.
  llvm::StringRef flags;                // 1 enters a file, 2 returns to one, 3 is a system header.
};

std::optional<LineMarker> parseMarker(llvm::StringRef text) {
  LineMarker marker;
  if (!(text.consume_front("# ") || text.consume_front("#line ")) ||
      text.consumeInteger(10, marker.line))
    return std::nullopt;
  if (text.consume_front(" \"")) std::tie(marker.file, marker.flags) = text.rsplit('"');
  return marker;
}

std::string spellMarker(const LineMarker& marker) {
  std::string text = "# " + std::to_string(marker.line);
  if (marker.file) text.append(" \"").append(*marker.file).append("\"").append(marker.flags);
  return text += '\n';
}

// GCC escapes a quote or backslash, and clang also writes bytes outside ASCII in octal.
std::string unescapeFile(llvm::StringRef file) {
  std::string name;
  for (size_t i = 0; i < file.size(); ++i) {
    unsigned char byte = file[i];
    if (byte == '\\' && i + 1 < file.size()) {
      const bool octal = !file.substr(i + 1, 3).getAsInteger(8, byte);
      if (!octal) byte = file[i + 1];
      i += octal ? 3 : 1;
    }
    name += static_cast<char>(byte);
  }
  return name;
}

// The length of the literal that opens `text`, after the identifier `prefix`.
size_t literalLength(llvm::StringRef text, llvm::StringRef prefix) {
  if (text.front() == '"' && llvm::is_contained({"R", "u8R", "uR", "UR", "LR"}, prefix)) {
    const std::string end = ")" + text.drop_front().split('(').first.str() + "\"";
    return std::min(text.find(end), text.size()) + end.size();
  }
  size_t i = 1;
  while (i < text.size() && text[i] != text.front() && text[i] != '\n')
    i += text[i] == '\\' ? 2 : 1;
  return i < text.size() && text[i] == '\n' ? i : i + 1;
}

// The first line of `text`, continued to the end of any raw string literal that it opens.
llvm::StringRef logicalLine(llvm::StringRef text) {
  if (const llvm::StringRef line = text.split('\n').first; !line.contains("R\"")) return line;
  size_t word = 0;  // Where the current identifier or number starts.
  size_t i = 0;
  while (i < text.size() && text[i] != '\n') {
    const llvm::StringRef prefix = text.slice(word, i);
    const bool separatesDigits =
        text[i] == '\'' && !prefix.empty() && llvm::isDigit(prefix.front());
    if (llvm::isAlnum(text[i]) || text[i] == '_' || separatesDigits)
      ++i;
    else
      word = i += text[i] == '"' || text[i] == '\'' ? literalLength(text.drop_front(i), prefix) : 1;
  }
  return text.take_front(i);
}

std::vector<llvm::StringRef> logicalLines(llvm::StringRef text) {
  std::vector<llvm::StringRef> lines;
  while (!text.empty()) {
    lines.push_back(logicalLine(text));
    text = text.substr(lines.back().size() + 1);
  }
  return lines;
}

// The same for a file in any checkout and any toolkit: its name, and its rank among files of that
// name. A system header keeps its whole name on the include path.
std::string aliasFor(const std::string& file, const Strings& systemDirectories,
                     std::unordered_map<std::string, unsigned>& namesakes) {
  if (file.starts_with('<') || file.find('\\') != std::string::npos) return file;
  std::string name = file.ends_with('/') ? "" : fileName(file);
  const auto system = std::ranges::find_if(
      systemDirectories, [&](const std::string& each) { return file.starts_with(each + "/"); });
  if (system != systemDirectories.end()) name = file.substr(system->size() + 1);
  return format("{:.16}/{}", hashOf({name, std::to_string(namesakes[name]++)}), name);
}

// From version 2.38 on, glibc's assert passes these in C++, and earlier ones __FILE__ and __LINE__.
// They are no default arguments here, so they give the place of this very line.
constexpr llvm::StringRef kAssertsPosition =
    ", __builtin_FILE (), __builtin_LINE (), __extension__";

// The same text with those calls replaced by their values, so that an assert in one header does not
// tie every other line to its place.
std::string withAssertsResolved(llvm::StringRef preprocessed) {
  std::string text;
  LineMarker place{1, ""};
  for (const llvm::StringRef line : logicalLines(preprocessed)) {
    const std::optional<LineMarker> marker = parseMarker(line);
    if (line.contains(kAssertsPosition) && !line.contains('\n'))
      text += replaceAll(line, kAssertsPosition,
                         format(", \"{}\", {}, __extension__", place.file->str(), place.line));
    else
      text += line;
    text += '\n';
    place.line = marker ? marker->line : place.line + 1 + line.count('\n');
    if (marker && marker->file) place.file = marker->file;
  }
  return text;
}

// A line of code, or a marker that changes the file or its flags.
struct PlacedLine {
  llvm::StringRef code;
  uint64_t hash = 0;  // Of the code and the file's alias.
  uint32_t realLine = 0;
  std::string marker;
};

}  // namespace

Strings includedFiles(std::string_view preprocessed, bool withSystemHeaders) {
  Strings files;
  for (const llvm::StringRef line : llvm::split(preprocessed, '\n'))
    if (const std::optional<LineMarker> marker = parseMarker(line))
      if (marker->line == 1 && marker->file && !marker->file->starts_with("<") &&
          !marker->file->ends_with("/") && (withSystemHeaders || !marker->flags.contains('3')))
        files.push_back(unescapeFile(*marker->file));
  return files;
}

bool hasRelativeFile(std::string_view preprocessed) {
  return llvm::any_of(llvm::split(preprocessed, '\n'), [](llvm::StringRef line) {
    const std::optional<LineMarker> marker = parseMarker(line);
    return marker && marker->file && !marker->file->starts_with("/") &&
           !marker->file->starts_with("<");
  });
}

std::string outlineOf(std::string_view code) {
  std::string outline = format("code_{}\n", hashOfBytes(code));
  bool isContinued = false;
  for (const llvm::StringRef line : logicalLines(code)) {
    if (!isContinued && (!line.ltrim().starts_with("#") || parseMarker(line))) continue;
    outline.append(line) += '\n';
    isContinued = line.ends_with("\\");
  }
  return outline;
}

// The two macros survive preprocessing in pragmas, which the front ends may expand.
bool readsPosition(std::string_view preprocessed) {
  const llvm::StringRef text = preprocessed;
  return std::ranges::any_of(
      split("__builtin_LINE __builtin_FILE __builtin_source_location __LINE__ __FILE__", " "),
      [&](const std::string& name) { return text.contains(name); });
}

std::string withRoundLines(std::string_view preprocessed) {
  constexpr uint64_t kFileAlignment = 2048;
  constexpr uint64_t kChunkAlignment = 256;
  constexpr uint64_t kLinesPerChunk = 32;
  std::string text;
  uint64_t written = 0;
  bool inProject = false;
  for (const llvm::StringRef line : logicalLines(preprocessed)) {
    uint64_t alignment = 1;
    if (const std::optional<LineMarker> marker = parseMarker(line)) {
      if (marker->flags.starts_with(" 1") || marker->flags.starts_with(" 2")) {
        const bool wasInProject = std::exchange(inProject, !marker->flags.contains('3'));
        if (wasInProject || inProject) alignment = kFileAlignment;
      } else if (inProject && marker->line / kNumberSpacing % kLinesPerChunk == 1) {
        alignment = kChunkAlignment;
      }
    }
    text.append(llvm::alignTo(written, alignment) - written, '\n').append(line) += '\n';
    written = llvm::alignTo(written, alignment) + 1 + line.count('\n');
  }
  return text;
}

std::optional<StableLines> StableLines::of(std::string_view preprocessed,
                                           const Strings& systemDirectories) {
  std::string resolved;
  if (llvm::StringRef(preprocessed).contains(kAssertsPosition))
    preprocessed = resolved = withAssertsResolved(preprocessed);
  if (readsPosition(preprocessed)) return std::nullopt;
  StableLines result;
  std::vector<PlacedLine> lines;
  llvm::DenseMap<uint64_t, unsigned> repeats;
  std::unordered_map<std::string, std::string> aliases;
  std::unordered_map<std::string, unsigned> namesakes;
  std::string place;  // The marker that would restate the current file.
  uint64_t placeHash = 0;
  uint32_t next = 1;
  for (const llvm::StringRef line : logicalLines(preprocessed)) {
    const std::optional<LineMarker> marker = parseMarker(line);
    const uint32_t real = std::exchange(next, marker ? marker->line : next + 1 + line.count('\n'));
    if (!marker && !line.trim().empty()) {
      if (line.starts_with("/*")) return std::nullopt;
      lines.push_back({line, llvm::xxh3_64bits(line) ^ placeHash, real});
      ++repeats[lines.back().hash];
    } else if (marker && marker->file) {
      const auto [known, isNew] = aliases.try_emplace(marker->file->str());
      if (isNew) known->second = aliasFor(known->first, systemDirectories, namesakes);
      if (known->second != known->first) result.realFiles_.emplace(known->second, known->first);
      const std::string spelled = spellMarker({1, known->second, marker->flags});
      if (spelled != place) lines.push_back({.marker = spelled});
      place = spellMarker({1, known->second, marker->flags.substr(marker->flags.find(" 3"))});
      placeHash = llvm::xxh3_64bits(known->second);
    }
  }

  // A line that occurs twice in its file takes its number from the lines before it. So does a short
  // one, such as "}", which the next edit may well repeat.
  uint64_t hash = 0;
  for (const PlacedLine& line : lines) {
    result.text_ += line.marker;
    if (line.code.empty()) continue;
    const bool distinct = repeats[line.hash] == 1 && line.code.trim().size() > kShortLine;
    hash = line.hash + (distinct ? 0 : hash * 31);
    result.text_.append(spellMarker({result.numberFor(hash, line.realLine, line.code.count('\n'))}))
        .append(line.code);
    result.text_ += '\n';
  }
  return result;
}

uint32_t StableLines::numberFor(uint64_t hash, uint32_t realLine, uint32_t furtherLines) {
  const uint32_t slots = 1 + llvm::divideCeil(furtherLines, kNumberSpacing);
  uint32_t first = hash % (kNumberCount - slots);
  for (uint32_t i = 0; i < slots;)
    if (realLines_.contains(first + i++)) first += std::exchange(i, 0);
  for (uint32_t i = 0; i < slots; ++i) realLines_[first + i] = realLine + (i * kNumberSpacing);
  return kFirstNumber + (first * kNumberSpacing);
}

uint64_t StableLines::realLine(uint64_t number) const {
  const uint64_t offset = number - kFirstNumber;
  if (number < kFirstNumber || number > INT32_MAX) return number;
  const auto line = realLines_.find(offset / kNumberSpacing);
  return line == realLines_.end() ? number : line->second + (offset % kNumberSpacing);
}

std::string StableLines::restoreCode(std::string_view code) const {
  std::string restored;
  LineMarker place;
  for (const llvm::StringRef line : llvm::split(code, '\n')) {
    std::optional<LineMarker> marker = parseMarker(line);
    if (!marker) {
      restored.append(line) += '\n';
      continue;
    }
    marker->line = realLine(marker->line);
    if (const auto file = realFiles_.find(marker->file.value_or("").str());
        file != realFiles_.end())
      marker->file = file->second;
    // Within a declaration cudafe++ does not repeat the file, and GCC then quotes both lines of a
    // range that crosses the marker.
    if (marker->file == place.file && marker->flags == place.flags)
      marker->file.reset();
    else if (marker->file)
      place = *marker;
    restored += spellMarker(*marker);
  }
  return restored;
}

std::string StableLines::restoreMessages(std::string_view messages) const {
  std::string restored;
  for (llvm::StringRef rest = messages; !rest.empty();) {
    const llvm::StringRef digits = rest.take_while(llvm::isDigit);
    uint64_t number = 0;
    if (digits.size() == 10 && !digits.getAsInteger(10, number) && realLine(number) != number)
      restored += std::to_string(realLine(number));
    else
      restored += digits.empty() ? rest.take_front() : digits;
    rest = rest.drop_front(std::max<size_t>(digits.size(), 1));
  }
  if (!restored.empty())
    for (const auto& [alias, file] : realFiles_) restored = replaceAll(restored, alias, file);
  return restored;
}

}  // namespace fatlink::nvidia
