#include "plan/timings.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "store/inputs.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// A record is its fields in order, each ended by a zero byte, which no path can hold.
constexpr size_t kTimingFields = 9;

void addUsage(StepTiming& timing, int who) {
  rusage usage{};
  getrusage(who, &usage);
  for (const timeval& time : {usage.ru_utime, usage.ru_stime})
    timing.cpuMicroseconds += (time.tv_sec * 1'000'000) + time.tv_usec;
  timing.peakKilobytes = std::max<int64_t>(timing.peakKilobytes, usage.ru_maxrss);
}

std::optional<StepTiming> parseTiming(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> fields;
  text.split(fields, '\0');
  if (fields.size() != kTimingFields + 1) return std::nullopt;
  StepTiming timing{fields[0].str(), fields[1].str(), fields[2].str(), fields[3].str()};
  if (fields[4].getAsInteger(10, timing.startMicroseconds) ||
      fields[5].getAsInteger(10, timing.wallMicroseconds) ||
      fields[6].getAsInteger(10, timing.cpuMicroseconds) ||
      fields[7].getAsInteger(10, timing.peakKilobytes) ||
      fields[8].getAsInteger(10, timing.ownMicroseconds))
    return std::nullopt;
  return timing;
}

}  // namespace

int64_t microsecondsNow() { return nanosecondsNow() / 1000; }

void recordTiming(const std::string& workDir, StepTiming timing) {
  timing.wallMicroseconds = microsecondsNow() - timing.startMicroseconds;
  addUsage(timing, RUSAGE_SELF);
  timing.ownMicroseconds = timing.cpuMicroseconds;
  addUsage(timing, RUSAGE_CHILDREN);
  makeDirectories(workDir + "/timings");
  updateFile(format("{}/timings/{}", workDir, hashOf({timing.output})),
             format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}{0}{8}{0}{9}{0}", '\0', timing.step,
                    timing.arch, timing.source, timing.output, timing.startMicroseconds,
                    timing.wallMicroseconds, timing.cpuMicroseconds, timing.peakKilobytes,
                    timing.ownMicroseconds));
}

std::vector<StepTiming> readTimings(const std::string& workDir) {
  std::vector<StepTiming> timings;
  std::error_code noDirectory;
  for (const auto& file : std::filesystem::directory_iterator(workDir + "/timings", noDirectory)) {
    if (file.path().has_extension()) continue;  // Still being written.
    if (auto timing = parseTiming(readFile(file.path())); timing && isFile(timing->output))
      timings.push_back(std::move(*timing));
  }
  std::ranges::sort(timings, {}, &StepTiming::startMicroseconds);
  return timings;
}

}  // namespace fatlink
