#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include "action/farm.h"
#include "action/tally.h"
#include "commands.h"
#include "inspect/terminal.h"
#include "store/store.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/process.h"
#include "support/sizes.h"

namespace fatlink {
namespace {

constexpr std::array kRemoteCounters{"remote_hits", "remote_misses", "remote_uploads",
                                     "remote_errors"};
constexpr std::array kStepCounters{"steps_here", "steps_on_farm", "steps_back_from_farm"};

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
  for (const char* name : kRemoteCounters)
    if (RemoteCache::isSet() || counters[name] != 0)
      add(replaceAll(name, "_", " "), counters[name]);
  if (isFarmSet() || counters["steps_on_farm"] + counters["steps_back_from_farm"] != 0) {
    for (const char* name : kStepCounters) add(replaceAll(name, "_", " "), counters[name]);
    add("CPU time on farm", format("{:.1f} s", counters["farm_cpu_microseconds"] / 1e6));
  }
  add("CPU time saved", format("{:.1f} s", counters["cpu_microseconds_saved"] / 1e6));
  add("time spent waiting", format("{:.1f} s", counters["microseconds_waited"] / 1e6));
  add("steps repeated", counters["steps_repeated"]);
  const Peaks peaks = cache.largestPeaks();
  if (!peaks.empty()) add("largest peaks", peaks.size());
  for (const auto& [bytes, title] : peaks) add("  " + spellSize(bytes), title);
  return text;
}

std::string jsonOfStore(const Store& cache) {
  Counters counters = cache.statistics();
  llvm::json::Object all{{"format", 1},
                         {"directory", llvm::json::fixUTF8(cache.directory())},
                         {"max_bytes", cache.maxBytes()},
                         {"cpu_seconds_saved", counters["cpu_microseconds_saved"] / 1e6},
                         {"cpu_seconds_on_farm", counters["farm_cpu_microseconds"] / 1e6},
                         {"seconds_waited", counters["microseconds_waited"] / 1e6}};
  llvm::json::Array peaks;
  for (const auto& [bytes, title] : cache.largestPeaks())
    peaks.push_back(llvm::json::Object{{"bytes", bytes}, {"step", llvm::json::fixUTF8(title)}});
  all["largest_peaks"] = std::move(peaks);
  for (const char* name :
       {"entries", "bytes", "kernels_reused", "kernels_compiled", "steps_repeated"})
    all[name] = counters[name];
  for (const char* name : kRemoteCounters) all[name] = counters[name];
  for (const char* name : kStepCounters) all[name] = counters[name];
  for (const std::string_view outcome : kOutcomes)
    all[std::string(outcome)] = counters[std::string(outcome)];
  for (const std::string_view prefix : {kPassedThrough, kNotAllCached}) {
    llvm::json::Object reasons;
    for (const auto& [reason, count] : withPrefix(counters, prefix)) reasons[reason] = count;
    all[std::string(prefix.substr(0, prefix.size() - 1))] = std::move(reasons);
  }
  return llvm::formatv("{0:2}\n", llvm::json::Value(std::move(all))).str();
}

int checkRemote() {
  if (isFarmSet()) {
    printResult(checkFarm() + "\n");
    if (!RemoteCache::isSet()) return 0;
  }
  becomeProgram({remoteHelper(), "--check"});
}

int runCache(const Arguments& arguments) {
  if (!arguments.inputs().empty())
    fail("cache takes no file, and got {}", arguments.inputs().front());
  if (arguments.has("--check-remote")) return checkRemote();
  if (arguments.has("--flush") && RemoteCache::isSet())
    Store(storeDirectory()).count("remote_errors", RemoteCache().flush());
  const bool changes = arguments.has("--flush") || arguments.has("--clear") ||
                       arguments.has("--max-size") || arguments.has("--zero-stats");
  const Store cache(storeDirectory());
  if (arguments.has("--max-size")) {
    const std::optional<uint64_t> bytes = parseSize(arguments.value("--max-size"));
    if (!bytes)
      fail("--max-size takes a size above 0, such as 500M or 10G, not '{}'",
           arguments.value("--max-size"));
    cache.setMaxBytes(*bytes);
  }
  if (arguments.has("--clear")) cache.clear();
  if (arguments.has("--stats") || arguments.has("--json") || !changes)
    printResult(arguments.has("--json") ? jsonOfStore(cache) : describeStore(cache));
  if (arguments.has("--zero-stats")) cache.zeroStatistics();
  return 0;
}

}  // namespace

DriverCommand cacheCommand() {
  return {"cache",
          "--stats [--json] | --zero-stats | --clear | --max-size=SIZE | --check-remote | --flush",
          "show, empty or bound the cache that all builds share",
          {{"--stats", "", "show its size, what became of each command, and what it has saved"},
           {"--json", "", "show the same as JSON"},
           {"--zero-stats", "", "reset the counts, and keep the entries"},
           {"--clear", "", "remove every entry, and reset the counts"},
           {"--max-size", "SIZE", "evict the least recently used beyond this; default 10G"},
           {"--check-remote", "", "say whether the remote cache and the farm work, or why not"},
           {"--flush", "", "wait until the remote cache has all uploads"}},
          OtherFlags::AreErrors,
          runCache};
}

}  // namespace fatlink
