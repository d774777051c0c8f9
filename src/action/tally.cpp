#include "action/tally.h"

#include <llvm/ADT/StringRef.h>

#include <fstream>

#include "support/argv.h"

namespace fatlink {

void Tally::note(Event event) {
  const std::scoped_lock lock(mutex_);
  events_ |= event;
}

void Tally::note(const Refusal& refusal) {
  const std::scoped_lock lock(mutex_);
  if (!refusal_) refusal_ = refusal;
}

void Tally::passThrough(const Refusal& refusal) {
  const std::scoped_lock lock(mutex_);
  events_ = 0;
  refusal_ = refusal;
}

std::optional<Refusal> Tally::refusal() const {
  const std::scoped_lock lock(mutex_);
  return refusal_;
}

Strings Tally::fields() const {
  const std::scoped_lock lock(mutex_);
  if (!refusal_) return {std::to_string(events_)};
  return {std::to_string(events_), std::to_string(static_cast<int>(refusal_->reason)),
          refusal_->what()};
}

void Tally::addFields(const Strings& fields) {
  if (!fields.empty()) note(static_cast<Event>(std::stoi(fields[0])));
  if (fields.size() == 3) note(Refusal(static_cast<Reason>(std::stoi(fields[1])), "{}", fields[2]));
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

  // One write for each line keeps parallel commands apart.
  const std::string log = environmentVariable("FATLINK_LOG");
  if (log.empty()) return;
  const std::string line = format("fatlink: {}: {}\n", what, spell({argv}));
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
