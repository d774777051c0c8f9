#include <llvm/ADT/StringRef.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include <cmath>

#include "action/tally.h"
#include "commands.h"
#include "inspect/terminal.h"
#include "store/store.h"
#include "support/argv.h"
#include "support/error.h"

namespace fatlink {
namespace {

constexpr std::string_view kSizeUnits = "kmgt";

// 10G, 10GB and 10 GiB are all 10 GiB.
uint64_t parseSize(const std::string& typed) {
  const std::string lowercase = llvm::StringRef(typed).trim().lower();
  const llvm::StringRef number =
      llvm::StringRef(lowercase).take_front(lowercase.find_first_not_of("0123456789."));
  llvm::StringRef unit = llvm::StringRef(lowercase).drop_front(number.size()).ltrim();
  const size_t power = unit.empty() ? 0 : kSizeUnits.find(unit.front()) + 1;
  if (power != 0) unit = unit.drop_front().ltrim('i');
  double size = 0;
  const bool isMalformed = number.getAsDouble(size) || (!unit.empty() && unit != "b");
  size *= std::pow(1024.0, power);
  if (isMalformed || size < 1 || size >= 0x1p63)
    fail("--max-size takes a size above 0, such as 500M or 10G, not '{}'", typed);
  return static_cast<uint64_t>(size);
}

std::string spellSize(uint64_t bytes) {
  if (bytes < 1024) return format("{} bytes", bytes);
  const size_t power = std::min<size_t>(std::log2(bytes) / 10, kSizeUnits.size());
  return format("{:.1f} {}iB", bytes / std::pow(1024.0, power), "KMGT"[power - 1]);
}

// From each reason to its count.
Counters withPrefix(const Counters& counters, std::string_view prefix) {
  Counters found;
  for (const auto& [name, count] : counters)
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = count;
  return found;
}

std::string describeStore(const Store& cache) {
  Counters counters = cache.statistics();
  std::string text;
  const auto add = [&](std::string_view label, const auto& value) {
    text += format("{:<22}  {}\n", label, value);
  };
  add("directory", cache.directory());
  add("entries", counters["entries"]);
  add("size", format("{} of {}", spellSize(counters["bytes"]), spellSize(cache.maxBytes())));
  for (const std::string_view outcome : kOutcomes)
    add("commands " + replaceAll(outcome, "_", " "), counters[std::string(outcome)]);
  for (const auto& [prefix, label] :
       {std::pair(kPassedThrough, "passed through"), {kNotAllCached, "not all cached"}}) {
    const Counters reasons = withPrefix(counters, prefix);
    uint64_t all = 0;
    for (const auto& entry : reasons) all += entry.second;
    add(label, all);
    for (const auto& [reason, count] : reasons) add("  " + reason, count);
  }
  add("kernels reused", counters["kernels_reused"]);
  add("kernels compiled", counters["kernels_compiled"]);
  add("CPU time saved", format("{:.1f} s", counters["cpu_microseconds_saved"] / 1e6));
  return text;
}

std::string jsonOfStore(const Store& cache) {
  Counters counters = cache.statistics();
  llvm::json::Object all{{"format", 1},
                         {"directory", llvm::json::fixUTF8(cache.directory())},
                         {"max_bytes", cache.maxBytes()},
                         {"cpu_seconds_saved", counters["cpu_microseconds_saved"] / 1e6}};
  for (const char* name : {"entries", "bytes", "kernels_reused", "kernels_compiled"})
    all[name] = counters[name];
  for (const std::string_view outcome : kOutcomes)
    all[std::string(outcome)] = counters[std::string(outcome)];
  for (const std::string_view prefix : {kPassedThrough, kNotAllCached}) {
    llvm::json::Object reasons;
    for (const auto& [reason, count] : withPrefix(counters, prefix)) reasons[reason] = count;
    all[std::string(prefix.substr(0, prefix.size() - 1))] = std::move(reasons);
  }
  return llvm::formatv("{0:2}\n", llvm::json::Value(std::move(all))).str();
}

int runCache(const Arguments& arguments) {
  if (!arguments.inputs().empty())
    fail("cache takes no file, and got {}", arguments.inputs().front());
  const bool changes =
      arguments.has("--clear") || arguments.has("--max-size") || arguments.has("--zero-stats");
  const Store cache(storeDirectory());
  if (arguments.has("--max-size")) cache.setMaxBytes(parseSize(arguments.value("--max-size")));
  if (arguments.has("--clear")) cache.clear();
  if (arguments.has("--stats") || arguments.has("--json") || !changes)
    printResult(arguments.has("--json") ? jsonOfStore(cache) : describeStore(cache));
  if (arguments.has("--zero-stats")) cache.zeroStatistics();
  return 0;
}

}  // namespace

DriverCommand cacheCommand() {
  return {"cache",
          "--stats [--json] | --zero-stats | --clear | --max-size=SIZE",
          "show, empty or bound the cache that all builds share",
          {{"--stats", "", "show its size, what became of each command, and what it has saved"},
           {"--json", "", "show the same as JSON"},
           {"--zero-stats", "", "reset the counts, and keep the entries"},
           {"--clear", "", "remove every entry, and reset the counts"},
           {"--max-size", "SIZE", "evict the least recently used beyond this; default 10G"}},
          OtherFlags::AreErrors,
          runCache};
}

}  // namespace fatlink
