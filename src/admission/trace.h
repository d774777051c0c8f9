// The timeline in FATLINK_TRACE, to which all processes of a build add. It is a JSON array in the
// Trace Event Format, which Perfetto opens. Times are those of monotonicMicroseconds().
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace fatlink {

// Throws, naming the variable, if the file cannot be written or holds something else.
void checkTraceFile();

struct TraceSlice {
  std::string name;
  std::string category;
  uint64_t start = 0;
  uint64_t end = 0;
  std::map<std::string, std::string> details;
};

// Without FATLINK_TRACE these do nothing. Slices in one lane must not overlap.
void traceStep(uint64_t lane, const TraceSlice& slice);
void traceFarmStep(uint64_t lane, const TraceSlice& slice);
void traceCommand(const TraceSlice& slice);
void traceMemory(uint64_t time, uint64_t inUse, uint64_t budget);

}  // namespace fatlink
