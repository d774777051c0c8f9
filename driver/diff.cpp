#include "inspect/diff.h"

#include <set>

#include "commands.h"
#include "inspect/terminal.h"
#include "support/error.h"
#include "verify/reading.h"
#include "viewing.h"

namespace fatlink {
namespace {

// 1 is also for errors, as in every command.
constexpr int kCodeDiffers = 1;
constexpr int kPastThreshold = 2;

Facts codeOf(const std::string& path) {
  Facts facts;
  readFacts(path, Scope::DeviceCode, facts);
  if (facts.subjects.empty())
    fail("{}: holds no device function\n  --code needs a build's own files, and not JSON", path);
  return facts;
}

// `code` holds the facts of both files, or of neither.
void narrow(Snapshot& before, Snapshot& after, std::vector<Facts>& code,
            const Arguments& arguments) {
  std::set<std::string> present;
  for (const Facts& facts : code)
    for (const auto& [subject, aspects] : facts.subjects) present.insert(subject.place);
  for (const Snapshot* snapshot : {&before, &after})
    for (const auto& [key, kernel] : *snapshot) present.insert(key.first);
  const std::set<std::string> archs = chooseArchs(present, arguments.values("--arch"));
  const NameFilter filter(arguments.values("--kernel"));
  for (Snapshot* snapshot : {&before, &after})
    std::erase_if(*snapshot, [&](const auto& entry) {
      const auto& [arch, name] = entry.first;
      return !archs.contains(arch) || !filter.matches(name, entry.second.symbol);
    });
  for (Facts& facts : code)
    std::erase_if(facts.subjects, [&](const auto& entry) {
      const Subject& subject = entry.first;
      return !archs.contains(subject.place) ||
             !filter.matches(demangle(subject.symbol), subject.symbol);
    });
}

int runDiff(const Arguments& arguments) {
  const Strings& files = arguments.inputs();
  if (files.size() != 2) fail("expected two files, OLD and NEW, and found {}", files.size());
  const Thresholds thresholds(arguments.values("--threshold"));
  Snapshot before = readSnapshot(files[0], launchFrom(arguments));
  Snapshot after = readSnapshot(files[1], launchFrom(arguments));
  std::vector<Facts> code;
  if (arguments.has("--code")) code = {codeOf(files[0]), codeOf(files[1])};
  narrow(before, after, code, arguments);

  Diff diff = compare(before, after, thresholds);
  if (!code.empty()) diff.code = compareCode(code[0], code[1]);
  printResult(arguments.has("--json") ? formatDiffJson(diff) : formatDiff(diff, terminalWidth()));
  if (diff.code && !diff.code->differences.empty()) return kCodeDiffers;
  return diff.countPastThreshold() > 0 ? kPastThreshold : 0;
}

}  // namespace

DriverCommand diffCommand() {
  const Options own{
      {"--threshold", "PERCENT", "exit with 2 if a figure got worse by more; or FIGURE=PERCENT"},
      {"--code", "", "compare instructions too, and exit with 1 if any function differs"},
      {"--json", "", "print the changes as JSON"}};
  return {"diff",
          "[options] OLD NEW",
          "list the kernels that appeared, went or changed between two builds",
          own + viewingOptions(),
          OtherFlags::AreErrors,
          runDiff};
}

}  // namespace fatlink
