#include "nvidia/compile/line_markers.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "compile/code/markers.h"
#include "compile/code/positions.h"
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

// The starts of the lines that must keep their real place. Nothing if any line might. The two
// macros survive preprocessing in pragmas, which the front ends may expand.
std::optional<llvm::DenseSet<const char*>> pinnedLinesOf(llvm::StringRef preprocessed) {
  if (preprocessed.contains("__LINE__") || preprocessed.contains("__FILE__")) return std::nullopt;
  llvm::DenseSet<const char*> pinned;
  if (!mayReadPosition(preprocessed)) return pinned;
  const std::optional<Tokens> tokens = Tokens::of(preprocessed, {});
  if (!tokens) return std::nullopt;
  const std::vector<Declaration> declarations = declarationsOf(*tokens);
  const std::optional<std::vector<bool>> readers = positionReaders(*tokens, declarations);
  if (!readers) return std::nullopt;
  for (const auto& [declaration, reads] : llvm::zip(declarations, *readers))
    for (size_t i = declaration.begin; reads && i < declaration.end; ++i)
      pinned.insert(tokens->lineOf(i).start);
  return pinned;
}

// A line of code, or markers that change the file or its flags.
struct PlacedLine {
  llvm::StringRef code;
  uint64_t hash = 0;  // Of the code and the file's alias.
  uint64_t fileHash = 0;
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
                                           const Strings& systemDirectories, bool forLineInfo) {
  const std::optional<llvm::DenseSet<const char*>> pinned = pinnedLinesOf(preprocessed);
  if (!pinned) return std::nullopt;
  StableLines result;
  std::vector<PlacedLine> lines;
  llvm::DenseMap<uint64_t, unsigned> repeats;
  std::unordered_map<std::string, std::string> aliases;
  std::unordered_map<std::string, unsigned> namesakes;
  std::string place;  // The marker that would restate the current file.
  LineMarker realPlace;
  uint64_t placeHash = 0;
  uint32_t next = 1;
  for (const llvm::StringRef line : logicalLines(preprocessed)) {
    const std::optional<LineMarker> marker = parseMarker(line);
    const uint32_t real = std::exchange(next, marker ? marker->line : next + 1 + line.count('\n'));
    if (pinned->contains(line.begin())) {
      realPlace.line = real;
      lines.push_back({.marker = format("{}{}\n{}", spellMarker(realPlace), line.str(), place)});
    } else if (!marker && !line.trim().empty()) {
      if (line.starts_with("/*")) return std::nullopt;
      lines.push_back({line, llvm::xxh3_64bits(line) ^ placeHash, placeHash, real});
      ++repeats[lines.back().hash];
    } else if (marker && marker->file) {
      const auto [known, isNew] = aliases.try_emplace(marker->file->str());
      if (isNew)
        known->second =
            forLineInfo ? known->first : aliasFor(known->first, systemDirectories, namesakes);
      if (known->second != known->first) result.realFiles_.emplace(known->second, known->first);
      const std::string spelled = spellMarker({1, known->second, marker->flags});
      if (spelled != place) lines.push_back({.marker = spelled});
      realPlace = {1, marker->file, marker->flags.substr(marker->flags.find(" 3"))};
      place = spellMarker({1, known->second, realPlace.flags});
      placeHash = llvm::xxh3_64bits(known->second);
    }
  }

  // A line that occurs twice in its file takes its number from the lines before it. So does a short
  // one, such as "}", which the next edit may well repeat.
  uint64_t hash = 0;
  llvm::DenseMap<std::pair<uint64_t, uint32_t>, uint32_t> numbers;
  for (const PlacedLine& line : lines) {
    result.text_ += line.marker;
    if (line.code.empty()) continue;
    const bool distinct = repeats[line.hash] == 1 && line.code.trim().size() > kShortLine;
    hash = line.hash + (distinct ? 0 : hash * 31);
    uint32_t number = forLineInfo ? numbers.lookup({line.fileHash, line.realLine}) : 0;
    if (number == 0) number = result.numberFor(hash, line.realLine, line.code.count('\n'));
    if (forLineInfo) numbers[{line.fileHash, line.realLine}] = number;
    result.text_.append(spellMarker({number})).append(line.code) += '\n';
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

std::string StableLines::restorePtx(std::string_view ptx) const {
  std::string restored;
  for (const llvm::StringRef line : llvm::split(ptx, '\n'))
    restored.append(line.starts_with("\t.loc\t") ? restoreMessages(line) : line.str()) += '\n';
  restored.pop_back();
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
