// An entry holds a result's messages, the digest of what they quote, its CPU time, its number of
// kernels and its outputs.
#include "action/cache.h"

#include <llvm/ADT/StringExtras.h>

namespace fatlink {
namespace {

enum EntryPart : uint8_t { Messages, Quoted, Cpu, Kernels, FirstOutput };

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
  return hashOf(parts + Strings{styleOfMessages()});
}

std::string keyOfHint(Hint kind, const Strings& subject) {
  return hashOf(Strings{std::to_string(static_cast<int>(kind))} + subject);
}

}  // namespace

std::string styleOfMessages() {
  std::string style;
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LC_MESSAGES", "LANG", "LANGUAGE", "GCC_COLORS"})
    style += environmentVariable(name) + "\n";
  return style;
}

Store& ActionCache::privateStore() {
  std::call_once(privateStoreOpened_, [this] {
    privateStore_ = std::make_unique<Store>(privateDirectory(), "", /*isPrivate=*/true);
  });
  return *privateStore_;
}

// Without the two hints of a front end, a new machine would never look for its IR.
std::pair<Store&, Shelf> ActionCache::homeOf(Hint kind) {
  if (kind == Hint::Resolution || kind == Hint::Identity) return {privateStore(), Shelf::Hints};
  const bool isShared = kind == Hint::KernelText || kind == Hint::FirstInput;
  return {*store_, isShared ? Shelf::Notes : Shelf::Hints};
}

// A driver's answer holds commands that fatlink goes on to run.
Store& ActionCache::homeOf(const Action& action) {
  return action.cutOff == CutOff::Probe ? privateStore() : *store_;
}

std::optional<Result> ActionCache::peek(const Action& action) {
  std::optional<Strings> entry = homeOf(action).find(Shelf::Results, keyOf(action));
  Result result{.isReused = true};
  if (!entry || entry->size() != FirstOutput + action.outputs.size() ||
      !llvm::to_integer(entry->at(Cpu), result.cpuMicroseconds) ||
      !llvm::to_integer(entry->at(Kernels), result.kernels) ||
      entry->at(Quoted) != digestOfQuoted(entry->at(Messages)))
    return std::nullopt;
  result.output = std::move(entry->at(Messages));
  std::move(entry->begin() + FirstOutput, entry->end(), std::back_inserter(result.outputs));
  return result;
}

bool ActionCache::put(const Action& action, const Result& result) {
  if (action.tool.empty() || (!action.isSealed() && action.cutOff == CutOff::None))
    throw std::logic_error("an action does not say all that it reads");
  Strings entry = Strings{result.output, digestOfQuoted(result.output),
                          std::to_string(result.cpuMicroseconds), std::to_string(action.kernels)} +
                  result.outputs;
  entry.resize(FirstOutput + action.outputs.size());
  return homeOf(action).put(Shelf::Results, keyOf(action), entry);
}

std::optional<Result> ActionCache::find(const Action& action,
                                        const std::function<bool(Result&)>& accepts) {
  std::optional<Result> result = peek(action);
  if (!result || (accepts && !accepts(*result))) return std::nullopt;
  tally_.note(Tally::Reused);
  kernels_ += result->kernels;
  store_->count("kernels_reused", result->kernels);
  store_->count("cpu_microseconds_saved", result->cpuMicroseconds);
  return result;
}

void ActionCache::prefetch(const std::vector<Action>& actions) {
  if (!RemoteCache::isSet()) return;
  Strings keys;
  std::ranges::transform(actions, std::back_inserter(keys), keyOf);
  store_->prefetch(keys);
}

// A note under the key of the action without a digest lists its footprints, the newest first.
std::optional<Result> ActionCache::findByFootprint(
    Action action, const std::function<bool(std::string_view)>& holds,
    const std::function<bool(Result&)>& accepts) {
  const std::string list = keyOf(action);
  for (const Where where : {Where::Here, Where::Remote})
    for (const std::string& footprint :
         store_->find(Shelf::Notes, list, where).value_or(Strings())) {
      if (!holds(footprint)) continue;
      action.digest = hashOfBytes(footprint);
      std::optional<Result> result = find(action, accepts);
      if (result && where == Where::Remote) noteFootprint(list, footprint, Where::Here);
      if (result) return result;
    }
  return std::nullopt;
}

void ActionCache::putByFootprint(Action action, const std::string& footprint,
                                 const Result& result) {
  const std::string list = keyOf(action);
  action.digest = hashOfBytes(footprint);
  put(action, result);
  noteFootprint(list, footprint, Where::Both);
}

// Two writers at once may lose a footprint, which costs its next compile the direct hit.
void ActionCache::noteFootprint(const std::string& list, const std::string& footprint,
                                Where where) {
  constexpr size_t kMostFootprints = 16;
  constexpr size_t kMostBytes = 4 * kMiB;
  Strings all{footprint};
  size_t bytes = footprint.size();
  for (const Where from : {Where::Remote, Where::Here})
    if (from == where || where == Where::Both)
      for (std::string& other : store_->find(Shelf::Notes, list, from).value_or(Strings())) {
        if (all.size() == kMostFootprints || bytes > kMostBytes || contains(all, other)) continue;
        bytes += other.size();
        all.push_back(std::move(other));
      }
  store_->put(Shelf::Notes, list, all, where);
}

// A file that was written a moment ago may be written again within one tick of its clock.
std::string ActionCache::identityOf(const std::string& path) {
  constexpr uint64_t kLargestHashedEachTime = 64 << 10;
  constexpr int64_t kMoment = 50'000'000;
  const Strings subject{absolutePath(path), statusOf(path)};
  if (!isFile(path)) return "";
  if (std::error_code error; std::filesystem::file_size(path, error) <= kLargestHashedEachTime)
    return hashOfBytes(MappedFile(path).bytes());
  if (const std::optional<Strings> known = hint(Hint::Identity, subject)) return known->front();
  const int64_t start = nanosecondsNow();
  std::string identity = hashOfBytes(MappedFile(path).bytes());
  if (std::set<std::string> steady; !changedSince(realPath(path), start - kMoment, steady))
    setHint(Hint::Identity, subject, {identity});
  return identity;
}

void ActionCache::keep(const Action& action, const Result& result) {
  tally_.note(Tally::Compiled);
  kernels_ += action.kernels;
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
  return privateStore().file(keyOf(action), make, {}).path;
}

Action ActionCache::withDeletedToolsReachable(Action action) {
  for (Strings* argv : {&action.command.argv, &action.toolPaths.argv})
    *argv = privateStore().withDeletedToolsReachable(*argv);
  return action;
}

std::optional<Strings> ActionCache::hint(Hint kind, const Strings& subject) {
  const auto [store, shelf] = homeOf(kind);
  return store.find(shelf, keyOfHint(kind, subject));
}

void ActionCache::setHint(Hint kind, const Strings& subject, const Strings& value) {
  const auto [store, shelf] = homeOf(kind);
  store.put(shelf, keyOfHint(kind, subject), value);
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
    if (report.peakBytes != 0) {
      store_->notePeak({report.peakBytes, label.title()});
      tally_.note(Tally::Here, label.step());
      store_->count("steps_here");
    }
    if (!report.profile || label.subject.empty()) return;
    const auto [peak, rise, hold, afterwards, tail] = *report.profile;
    if (last || peak >= kLargeStep || rise + hold >= kLongStep)
      setHint(Hint::Memory, subject,
              split(format("{} {} {} {} {}", peak, rise, hold, afterwards, tail), " "));
  });
}

void ActionCache::noteFarmStep(const StepLabel& label, const std::optional<Result>& result) {
  tally_.note(result ? Tally::OnFarm : Tally::BackFromFarm, label.step());
  store_->count(result ? "steps_on_farm" : "steps_back_from_farm");
  if (result) store_->count("farm_cpu_microseconds", result->cpuMicroseconds);
}

}  // namespace fatlink
