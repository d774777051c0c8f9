// An entry holds a result's messages, the digest of what they quote, its CPU time and its outputs.
#include "action/cache.h"

#include <llvm/ADT/StringExtras.h>
#include <zstd.h>

namespace fatlink {
namespace {

enum EntryPart : uint8_t { Messages, Quoted, Cpu, FirstOutput };

// The results of one source take tens of megabytes, mostly text, which shrinks tenfold.
std::string packed(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1));
  return frame;
}

std::string unpacked(const std::string& frame) {
  std::string bytes(ZSTD_getFrameContentSize(frame.data(), frame.size()), '\0');
  ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size());
  return bytes;
}

// A host compiler quotes the lines of the real files, comments and all, in the language of the
// locale. So its messages hold only while those lines and the locale do.
std::string digestOfQuoted(std::string_view messages) {
  Strings parts;
  for (llvm::StringRef line : llvm::split(messages, '\n')) {
    // Colours start a line with ESC [ ... m, and GCC adds ESC [ K.
    while (line.starts_with("\33[")) line = line.substr(line.find_first_of("mK") + 1);
    auto [file, rest] = line.split(':');
    size_t number = 0;
    if (rest.consumeInteger(10, number) || !isFile(file.str())) continue;
    const Strings lines = trimmedLines(MappedFile(file.str()).bytes());
    // A quotation may go on for a few lines.
    for (size_t i = number - 1; i < lines.size() && i < number + 8; ++i) parts.push_back(lines[i]);
  }
  if (parts.empty()) return "";
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LC_MESSAGES", "LANG", "LANGUAGE", "GCC_COLORS"})
    parts.push_back(environmentVariable(name));
  return hashOf(parts);
}

std::string keyOfHint(Hint kind, const Strings& subject) {
  return hashOf(Strings{std::to_string(static_cast<int>(kind))} + subject);
}

}  // namespace

std::optional<Result> ActionCache::peek(const Action& action) {
  const std::optional<Strings> entry = store_->find(Shelf::Results, keyOf(action));
  if (!entry || entry->at(Quoted) != digestOfQuoted(entry->at(Messages))) return std::nullopt;
  Result result{{0, entry->at(Messages), "", std::stoull(entry->at(Cpu))}, {}, true};
  for (const std::string& frame : llvm::drop_begin(*entry, FirstOutput))
    result.outputs.push_back(unpacked(frame));
  return result;
}

bool ActionCache::put(const Action& action, const Result& result) {
  if (action.tool.empty() || (!action.isSealed() && action.cutOff == CutOff::None))
    throw std::logic_error("an action does not say all that it reads");
  Strings entry{result.output, digestOfQuoted(result.output),
                std::to_string(result.cpuMicroseconds)};
  for (const std::string& bytes : result.outputs) entry.push_back(packed(bytes));
  return store_->put(Shelf::Results, keyOf(action), entry);
}

std::optional<Result> ActionCache::find(const Action& action,
                                        const std::function<bool(const Result&)>& accepts) {
  std::optional<Result> result = peek(action);
  if (!result || (accepts && !accepts(*result))) return std::nullopt;
  tally_.note(Tally::Reused);
  store_->count("kernels_reused", action.kernels);
  store_->count("cpu_microseconds_saved", result->cpuMicroseconds);
  return result;
}

void ActionCache::keep(const Action& action, const Result& result) {
  tally_.note(Tally::Compiled);
  store_->count("kernels_compiled", action.kernels);
  if (isSwitchedOn(kRecompile)) tally_.note(Refusal(Reason::Recompile, "{} is set", kRecompile));
  if (put(action, result)) return;
  tally_.note(isSwitchedOn(kReadOnly)
                  ? Refusal(Reason::ReadOnly, "{} is set", kReadOnly)
                  : Refusal(Reason::CacheUnwritable, "the cache cannot be written"));
}

StoredFile ActionCache::file(const Action& action, const FileMaker& make,
                             const IncludePath& includePath) {
  return store_->file(keyOf(action), make, includePath);
}

std::string ActionCache::tool(const Action& action, const FileMaker& make) {
  return store_->file(keyOf(action), make, {}, /*isTool=*/true).path;
}

Action ActionCache::withDeletedToolsReachable(Action action) {
  for (Strings* argv : {&action.command.argv, &action.toolPaths.argv})
    *argv = store_->withDeletedToolsReachable(*argv);
  return action;
}

std::optional<Strings> ActionCache::hint(Hint kind, const Strings& subject) {
  std::optional<Strings> value = store_->find(Shelf::Hints, keyOfHint(kind, subject));
  if (value) std::ranges::transform(*value, value->begin(), unpacked);
  return value;
}

void ActionCache::setHint(Hint kind, const Strings& subject, const Strings& value) {
  Strings frames;
  std::ranges::transform(value, std::back_inserter(frames), packed);
  store_->put(Shelf::Hints, keyOfHint(kind, subject), frames);
}

// The source counts by the end of its path, since pip builds in a new directory each time. Steps
// that are small and quick get no hint of their own, unless they once were not.
Step ActionCache::step(const StepLabel& label, std::optional<Profile> last) {
  constexpr uint64_t kLargeStep = 256 * kMiB;
  constexpr uint64_t kLongStep = 1'000'000;
  const Strings subject{fileName(directoryOf(absolutePath(label.subject))), fileName(label.subject),
                        label.step()};
  if (const std::optional<Strings> parts =
          label.subject.empty() ? std::nullopt : hint(Hint::Memory, subject);
      parts && parts->size() == 5)
    last = {std::stoull((*parts)[0]), std::stoull((*parts)[1]), std::stoull((*parts)[2]),
            std::stoull((*parts)[3]), std::stoull((*parts)[4])};
  return Step(label, last, [=, this](const StepReport& report) {
    tally_.note({report.waitedMicroseconds, report.repeats, report.peakBytes, label.step()});
    if (report.waitedMicroseconds != 0)
      store_->count("microseconds_waited", report.waitedMicroseconds);
    if (report.repeats != 0) store_->count("steps_repeated", report.repeats);
    if (report.peakBytes != 0) store_->notePeak({report.peakBytes, label.title()});
    if (!report.profile || label.subject.empty()) return;
    const auto [peak, rise, hold, afterwards, tail] = *report.profile;
    if (last || peak >= kLargeStep || rise + hold >= kLongStep)
      setHint(Hint::Memory, subject,
              split(format("{} {} {} {} {}", peak, rise, hold, afterwards, tail), " "));
  });
}

}  // namespace fatlink
