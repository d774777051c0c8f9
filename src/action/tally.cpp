#include "action/tally.h"

#include <llvm/ADT/StringRef.h>

#include <fstream>

#include "admission/ledger.h"
#include "admission/trace.h"
#include "store/grpc_settings.h"
#include "support/argv.h"
#include "support/sizes.h"

namespace fatlink {
namespace {

// It is a comment to a shell, so the command before it can still be pasted.
std::string remarkOn(const Tally::Usage& usage) {
  if (usage.largestStep.empty()) return "";
  return format("  # waited {:.1f} s, peak {} in {}{}", usage.waitedMicroseconds / 1e6,
                spellSize(usage.peakBytes), usage.largestStep,
                usage.repeats == 0 ? "" : format(", {} repeated for memory", usage.repeats));
}

std::string remarkOn(const std::array<Strings, 3>& steps) {
  constexpr std::array kPlaces{"here", "on the farm", "back from the farm"};
  if (trimmedVariable(kRemoteExecutor).empty()) return "";
  Strings remarks;
  for (size_t place = 0; place < steps.size(); ++place) {
    Strings names;
    for (const std::string& step : std::set(steps[place].begin(), steps[place].end())) {
      const auto count = std::ranges::count(steps[place], step);
      names.push_back(count == 1 ? step : format("{} ({} times)", step, count));
    }
    if (!names.empty()) remarks.push_back(format("{}: {}", kPlaces.at(place), join(names, ", ")));
  }
  return remarks.empty() ? "" : "  # " + join(remarks, "; ");
}

}  // namespace

void Tally::note(Place place, const std::string& step) {
  const std::scoped_lock lock(mutex_);
  steps_.at(place).push_back(step);
}

void Tally::note(Event event) {
  const std::scoped_lock lock(mutex_);
  events_ |= event;
}

void Tally::note(const Usage& step) {
  const std::scoped_lock lock(mutex_);
  usage_.waitedMicroseconds += step.waitedMicroseconds;
  usage_.repeats += step.repeats;
  if (step.peakBytes <= usage_.peakBytes) return;
  usage_.peakBytes = step.peakBytes;
  usage_.largestStep = step.largestStep;
}

void Tally::note(const Refusal& refusal) {
  const std::scoped_lock lock(mutex_);
  if (!refusal_) refusal_ = refusal;
  isRepeatable_ &= refusal.reason == Reason::Recompile || refusal.reason == Reason::CacheUnwritable;
}

void Tally::noteExplained(const std::string& subject) {
  const std::scoped_lock lock(mutex_);
  explained_.insert(subject);
}

Strings Tally::explained() const {
  const std::scoped_lock lock(mutex_);
  return {explained_.begin(), explained_.end()};
}

bool Tally::isRepeatable() const {
  const std::scoped_lock lock(mutex_);
  return isRepeatable_;
}

void Tally::passThrough(const Refusal& refusal) {
  const std::scoped_lock lock(mutex_);
  events_ = 0;
  isRepeatable_ = false;
  refusal_ = refusal;
}

std::optional<Refusal> Tally::refusal() const {
  const std::scoped_lock lock(mutex_);
  return refusal_;
}

Strings Tally::fields() const {
  const std::scoped_lock lock(mutex_);
  Strings all{std::to_string(events_), std::to_string(usage_.waitedMicroseconds),
              std::to_string(usage_.repeats), std::to_string(usage_.peakBytes), usage_.largestStep};
  for (const Strings& steps : steps_) all.push_back(packList(steps));
  if (refusal_) append(all, {std::to_string(static_cast<int>(refusal_->reason)), refusal_->what()});
  return all;
}

void Tally::addFields(const Strings& fields) {
  if (fields.size() < 8) return;
  note(static_cast<Event>(std::stoi(fields[0])));
  note({std::stoull(fields[1]), std::stoull(fields[2]), std::stoull(fields[3]), fields[4]});
  for (const Place place : {Here, OnFarm, BackFromFarm})
    for (const std::string& step : unpackList(fields[5 + place]).value_or(Strings()))
      note(place, step);
  if (fields.size() == 10)
    note(Refusal(static_cast<Reason>(std::stoi(fields[8])), "{}", fields[9]));
}

void Tally::finish(const Strings& argv, Store& store) const {
  const std::scoped_lock lock(mutex_);
  const auto has = [&](unsigned events) { return (events_ & events) != 0; };
  if (events_ == 0 && !refusal_) return;
  const std::string work = !has(Reused)                ? "compiled"
                           : has(Compiled) || refusal_ ? "partly reused"
                                                       : "reused";
  std::string what = has(Failed) ? "failed" : has(Linked) ? "linked" : work;
  const bool isPassedThrough = refusal_ && !has(Reused | Compiled | Linked);
  if (!isPassedThrough) store.count(replaceAll(what, " ", "_"));
  if (what == "linked") what += " the device code" + (has(Reused | Compiled) ? ", " + work : "");
  if (refusal_) {
    store.count(std::string(isPassedThrough ? kPassedThrough : kNotAllCached) + refusal_->name());
    what =
        format("{} ({}), since {}", isPassedThrough ? "passed through" : what + ", not all cached",
               refusal_->name(), join(split(refusal_->what(), "\n"), ";"));
  }

  if (!isSwitchedOn(kDisable))
    traceCommand({"command",
                  "command",
                  processStarted(),
                  monotonicMicroseconds(),
                  {{"command", spell({argv})}, {"outcome", what}}});

  // One write for each line keeps parallel commands apart.
  const std::string log = environmentVariable("FATLINK_LOG");
  if (log.empty()) return;
  const std::string line =
      format("fatlink: {}: {}{}{}\n", what, spell({argv}), remarkOn(usage_), remarkOn(steps_));
  if (log == "1")
    std::fputs(line.c_str(), stderr);
  else
    std::ofstream(log, std::ios::app).write(line.data(), std::ssize(line));
}

// A wrapper that leads back to fatlink has logged lines of its own before the last.
std::string reasonInLog(const std::string& log, const std::string& compiler) {
  const Strings lines = split(log, "\n");
  if (lines.empty() || !lines.back().starts_with("fatlink: passed through (")) return "";
  const llvm::StringRef reason = llvm::StringRef(lines.back()).split("), since ").second;
  return reason.split(": " + spell({{compiler}})).first.str();
}

}  // namespace fatlink
