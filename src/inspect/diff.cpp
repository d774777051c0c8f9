#include "inspect/diff.h"

#include <llvm/Support/JSON.h>

#include <algorithm>
#include <cmath>

#include "inspect/json.h"
#include "inspect/terminal.h"
#include "support/error.h"

namespace fatlink {
namespace {

// In the order in which changes are shown.
Strings comparedKeys() {
  Strings keys{"occupancy"};
  for (const Figure& figure : kFigures) keys.emplace_back(figure.key);
  keys.emplace_back("reachable_code_size");
  return keys;
}

// Anything that grows from nothing has grown infinitely.
double percentChange(const Change& change) {
  return std::isinf(change.before) ? -100 : 100 * (change.after - change.before) / change.before;
}

std::vector<Change> changesBetween(const KernelSnapshot& before, const KernelSnapshot& after,
                                   const Thresholds& thresholds) {
  std::vector<Change> changes;
  // Code that moves between a kernel and its callees is no change, so only their sum is compared.
  const bool calls = before.hasCallees || after.hasCallees;
  for (const std::string& key : comparedKeys()) {
    if (key == (calls ? "code_size" : "reachable_code_size")) continue;
    if (!before.figures.contains(key) || !after.figures.contains(key)) continue;
    Change change{key, before.figures.at(key), after.figures.at(key)};
    if (change.before == change.after) continue;
    change.worse = (change.after > change.before) != (key == "occupancy");
    change.pastThreshold =
        change.worse && thresholds.isPassedBy(key, std::abs(percentChange(change)));
    if (change.worse && key != "code_size" && after.causes.contains(key))
      change.cause = after.causes.at(key);
    changes.push_back(std::move(change));
  }
  return changes;
}

const char* nameOfFate(Fate fate) {
  if (fate == Fate::Changed) return "changed";
  return fate == Fate::Appeared ? "appeared" : "went";
}

std::string describeChange(const Change& change) {
  const auto amount = [](double value) {
    return std::isinf(value) ? "unbounded" : format("{:.0f}", value);
  };
  std::string text =
      format("{}: {} -> {}", change.key, amount(change.before), amount(change.after));
  std::ranges::replace(text, '_', ' ');
  if (std::isfinite(percentChange(change)) && std::isfinite(change.before))
    text += format(" ({:+.1f}%)", percentChange(change));
  if (!change.cause.empty()) text += " in " + change.cause;
  return change.pastThreshold ? text + ", past the threshold" : text;
}

std::string summaryOf(const Diff& diff) {
  const auto count = [&](Fate fate) {
    return std::ranges::count(diff.kernels, fate, &KernelDiff::fate);
  };
  std::string text = format("{} appeared, {} went, {} changed, {} unchanged", count(Fate::Appeared),
                            count(Fate::Went), count(Fate::Changed), diff.unchanged);
  if (const size_t past = diff.countPastThreshold(); past > 0)
    text += format("; {} past the threshold", past);
  return text;
}

void writeChange(llvm::json::OStream& out, const Change& change) {
  const auto amount = [](double value) {
    return std::isinf(value) ? std::nullopt : std::optional<int64_t>(value);
  };
  out.attribute("figure", change.key);
  out.attribute("old", amount(change.before));
  out.attribute("new", amount(change.after));
  out.attribute("worse", change.worse);
  out.attribute("past_threshold", change.pastThreshold);
  out.attribute("function", change.cause.empty() ? std::nullopt : std::optional(change.cause));
}

void writeKernelDiff(llvm::json::OStream& out, const KernelDiff& kernel) {
  out.attribute("arch", kernel.arch);
  out.attribute("name", kernel.name);
  out.attribute("status", nameOfFate(kernel.fate));
  out.attributeArray("changes", [&] {
    for (const Change& change : kernel.changes) out.object([&] { writeChange(out, change); });
  });
}

std::string formatCodeDiff(const CodeDiff& code, size_t width) {
  std::string text;
  for (const Difference& difference : code.differences)
    text += wrap(describeDifference(difference, "the old file", "the new file"), 0, width);
  return text + format("code: {} identical, {}\n", counted(code.identical, "function"),
                       counted(code.differences.size(), "difference"));
}

void writeCodeDiff(llvm::json::OStream& out, const CodeDiff& code) {
  constexpr std::array kFates{Fate::Went, Fate::Appeared, Fate::Changed};
  out.attribute("identical", code.identical);
  out.attributeArray("differences", [&] {
    for (const Difference& difference : code.differences)
      out.value(llvm::json::Object{{"arch", difference.subject.place},
                                   {"name", demangle(difference.subject.symbol)},
                                   {"status", nameOfFate(kFates.at(difference.kind))},
                                   {"differs_in", llvm::json::Array(difference.aspects)}});
  });
}

}  // namespace

Thresholds::Thresholds(const Strings& typed) {
  for (const std::string& item : split(join(typed, ","), ",")) {
    const size_t equals = item.find('=');
    std::string key = equals == std::string::npos ? "" : item.substr(0, equals);
    std::ranges::replace(key, '-', '_');
    if (!key.empty() && !contains(comparedKeys(), key))
      fail("--threshold: there is no figure '{}'\n  there are {}", key, join(comparedKeys(), ", "));
    llvm::StringRef number = llvm::StringRef(item).substr(equals + 1);
    number.consume_back("%");
    double& percent = percents_[key];
    if (number.getAsDouble(percent) || std::isnan(percent) || percent < 0)
      fail("--threshold takes a percentage, which FIGURE= may precede, not '{}'", item);
  }
  if (!typed.empty() && percents_.empty()) fail("--threshold needs a value");
}

bool Thresholds::isPassedBy(const std::string& key, double worseByPercent) const {
  auto found = percents_.find(key);
  if (found == percents_.end() && key == "reachable_code_size") found = percents_.find("code_size");
  if (found == percents_.end() && key == "code_size") found = percents_.find("reachable_code_size");
  if (found == percents_.end()) found = percents_.find("");
  return found != percents_.end() && worseByPercent > found->second;
}

size_t Diff::countPastThreshold() const {
  return std::ranges::count_if(kernels, [](const KernelDiff& kernel) {
    return std::ranges::any_of(kernel.changes, &Change::pastThreshold);
  });
}

Diff compare(const Snapshot& before, const Snapshot& after, const Thresholds& thresholds) {
  Diff diff;
  Snapshot unmatched = before;
  for (const auto& [key, kernel] : after) {
    const auto old = unmatched.lower_bound(key);
    if (old == unmatched.end() || old->first != key) {
      diff.kernels.push_back({key.first, key.second, Fate::Appeared});
      continue;
    }
    std::vector<Change> changes = changesBetween(old->second, kernel, thresholds);
    unmatched.erase(old);
    if (changes.empty())
      ++diff.unchanged;
    else
      diff.kernels.push_back({key.first, key.second, Fate::Changed, std::move(changes)});
  }
  for (const auto& [key, kernel] : unmatched)
    diff.kernels.push_back({key.first, key.second, Fate::Went});
  std::ranges::sort(diff.kernels, {}, [](auto& k) { return std::tie(k.arch, k.fate, k.name); });
  return diff;
}

CodeDiff compareCode(const Facts& before, const Facts& after) {
  CodeDiff code{differencesBetween(before, after)};
  code.identical = std::ranges::count_if(before.subjects, [&](const auto& entry) {
    const Subject& subject = entry.first;
    return (subject.kind == Subject::Kernel || subject.kind == Subject::Function) &&
           !std::ranges::binary_search(code.differences, subject, {}, &Difference::subject);
  });
  return code;
}

std::string formatDiff(const Diff& diff, size_t width) {
  constexpr size_t kNameColumn = 12;
  std::string text;
  std::string arch;
  for (const KernelDiff& kernel : diff.kernels) {
    if (std::exchange(arch, kernel.arch) != kernel.arch) text += arch + "\n";
    text += format("  {:<{}}{}\n", nameOfFate(kernel.fate), kNameColumn - 2,
                   fitName(kernel.name, width == 0 ? 0 : width - kNameColumn));
    for (const Change& change : kernel.changes)
      text += wrap(describeChange(change), kNameColumn + 2, width);
  }
  return text + wrap(summaryOf(diff), 0, width) +
         (diff.code ? formatCodeDiff(*diff.code, width) : "");
}

std::string formatDiffJson(const Diff& diff) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream out(stream, 2);
  out.object([&] {
    out.attribute("version", kInspectJsonVersion);
    out.attribute("unchanged", diff.unchanged);
    out.attribute("past_threshold", diff.countPastThreshold());
    out.attributeArray("kernels", [&] {
      for (const KernelDiff& kernel : diff.kernels)
        out.object([&] { writeKernelDiff(out, kernel); });
    });
    if (diff.code) out.attributeObject("code", [&] { writeCodeDiff(out, *diff.code); });
  });
  return text + "\n";
}

}  // namespace fatlink
