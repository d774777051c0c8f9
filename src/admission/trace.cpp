#include "admission/trace.h"

#include <llvm/Support/Errno.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/sizes.h"

namespace fatlink {
namespace {

constexpr const char* kTraceVariable = "FATLINK_TRACE";

// The format groups its tracks by process.
enum TrackGroup : uint8_t { StepTracks = 1, CommandTracks, FarmTracks };

constexpr std::string_view kTraceStart =
    R"([{"ph":"M","name":"process_name","pid":1,"args":{"name":"fatlink's steps"}},)"
    "\n"
    R"({"ph":"M","name":"process_name","pid":2,"args":{"name":"fatlink's commands"}})";
constexpr std::string_view kTraceEnd = "\n]\n";

// Each event goes before the closing bracket, so the file is whole after any of them. One that does
// not fit on the disk is left out.
void addEvent(llvm::json::Object event) {
  const std::string path = environmentVariable(kTraceVariable);
  if (path.empty()) return;
  const FileLock lock(path, FileLock::Optional);
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::ate);
  if (file.tellp() == 0)
    file << kTraceStart;
  else
    file.seekp(-std::ssize(kTraceEnd), std::ios::end);
  const std::streamoff lastEnd = file.tellp();
  file << llvm::formatv(",\n{0}", llvm::json::Value(std::move(event))).str() << kTraceEnd;
  file.close();
  if (file || lastEnd < 0) return;
  std::error_code ignored;
  std::filesystem::resize_file(path, lastEnd, ignored);
  std::ofstream(path, std::ios::app) << kTraceEnd;
}

llvm::json::Object eventOf(const TraceSlice& slice, const char* phase, TrackGroup group) {
  llvm::json::Object details;
  for (const auto& [name, text] : slice.details) details[name] = llvm::json::fixUTF8(text);
  return llvm::json::Object{{"ph", phase},
                            {"pid", static_cast<int>(group)},
                            {"name", llvm::json::fixUTF8(slice.name)},
                            {"cat", slice.category},
                            {"ts", slice.start},
                            {"args", std::move(details)}};
}

void addStep(TrackGroup group, uint64_t lane, const TraceSlice& slice) {
  llvm::json::Object event = eventOf(slice, "X", group);
  event["tid"] = lane;
  event["dur"] = slice.end - slice.start;
  addEvent(std::move(event));
}

}  // namespace

void checkTraceFile() {
  const std::string path = environmentVariable(kTraceVariable);
  if (path.empty()) return;
  if (!std::filesystem::is_other(path) && !std::ofstream(path, std::ios::app))
    fail("cannot write {}, which {} names: {}", path, kTraceVariable, llvm::sys::StrError());
  std::string start(kTraceStart.size(), '\0');
  if (isFile(path)) start.resize(std::ifstream(path).read(start.data(), start.size()).gcount());
  if (!kTraceStart.starts_with(start))
    fail("{} names {}, which is not a timeline of fatlink's\n  name a new file", kTraceVariable,
         path);
}

void traceStep(uint64_t lane, const TraceSlice& slice) { addStep(StepTracks, lane + 100, slice); }

// The number of a track must be unique among all groups.
void traceFarmStep(uint64_t lane, const TraceSlice& slice) {
  static std::once_flag named;
  std::call_once(named, [] {
    addEvent(
        llvm::json::Object{{"ph", "M"},
                           {"name", "process_name"},
                           {"pid", static_cast<int>(FarmTracks)},
                           {"args", llvm::json::Object{{"name", "fatlink's steps on the farm"}}}});
  });
  addStep(FarmTracks, lane + 10'000, slice);
}

// Perfetto packs asynchronous events of one name into as few rows as they need.
void traceCommand(const TraceSlice& slice) {
  for (const auto& [phase, time] : {std::pair("b", slice.start), {"e", slice.end}}) {
    llvm::json::Object event = eventOf(slice, phase, CommandTracks);
    event["id2"] = llvm::json::Object{{"local", format("0x{:x}", getpid())}};
    event["ts"] = time;
    addEvent(std::move(event));
  }
}

void traceMemory(uint64_t time, uint64_t inUse, uint64_t budget) {
  llvm::json::Object event = eventOf({"memory in MiB", "memory", time}, "C", StepTracks);
  event["args"] = llvm::json::Object{{"used", inUse / kMiB}, {"budget", budget / kMiB}};
  addEvent(std::move(event));
}

}  // namespace fatlink
