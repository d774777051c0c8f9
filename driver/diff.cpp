#include "inspect/diff.h"

#include <set>

#include "commands.h"
#include "inspect/terminal.h"
#include "support/error.h"
#include "viewing.h"

namespace fatlink {
namespace {

// 1 is for errors, as in every command.
constexpr int kPastThreshold = 2;

void narrow(Snapshot& before, Snapshot& after, const Arguments& arguments) {
  std::set<std::string> present;
  for (const Snapshot* snapshot : {&before, &after})
    for (const auto& [key, kernel] : *snapshot) present.insert(key.first);
  const std::set<std::string> archs = chooseArchs(present, arguments.values("--arch"));
  const NameFilter filter(arguments.values("--kernel"));
  for (Snapshot* snapshot : {&before, &after})
    std::erase_if(*snapshot, [&](const auto& entry) {
      const auto& [arch, name] = entry.first;
      return !archs.contains(arch) || !filter.matches(name, entry.second.symbol);
    });
}

int runDiff(const Arguments& arguments) {
  const Strings& files = arguments.inputs();
  if (files.size() != 2) fail("expected two files, OLD and NEW, and found {}", files.size());
  const Thresholds thresholds(arguments.values("--threshold"));
  Snapshot before = readSnapshot(files[0], launchFrom(arguments));
  Snapshot after = readSnapshot(files[1], launchFrom(arguments));
  narrow(before, after, arguments);
  const Diff diff = compare(before, after, thresholds);
  printResult(arguments.has("--json") ? formatDiffJson(diff) : formatDiff(diff, terminalWidth()));
  return diff.countPastThreshold() > 0 ? kPastThreshold : 0;
}

}  // namespace

DriverCommand diffCommand() {
  const Options own{
      {"--threshold", "PERCENT", "exit with 2 if a figure got worse by more; or FIGURE=PERCENT"},
      {"--json", "", "print the changes as JSON"}};
  return {"diff",
          "[options] OLD NEW",
          "list the kernels that appeared, went or changed between two builds",
          own + viewingOptions(),
          OtherFlags::AreErrors,
          runDiff};
}

}  // namespace fatlink
