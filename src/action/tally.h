// What became of one command, for FATLINK_LOG, FATLINK_TRACE and the statistics.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>

#include "action/reason.h"
#include "store/store.h"

namespace fatlink {

// The counters of commands start with one of these. The last two end with a reason's name.
constexpr std::array<std::string_view, 5> kOutcomes{"reused", "partly_reused", "compiled", "linked",
                                                    "failed"};
constexpr std::string_view kPassedThrough = "passed_through.";
constexpr std::string_view kNotAllCached = "not_all_cached.";

// All of it may be called from several threads.
class Tally {
 public:
  enum Event : uint8_t { Reused = 1, Compiled = 2, Linked = 4, Failed = 8 };

  // Where a step has run. One that the farm has given back runs here too.
  enum Place : uint8_t { Here, OnFarm, BackFromFarm };

  struct Usage {
    uint64_t waitedMicroseconds = 0;
    uint64_t repeats = 0;
    uint64_t peakBytes = 0;
    std::string largestStep;
  };

  void note(Event event);
  void note(const Usage& step);
  void note(Place place, const std::string& step);
  // A step has gone without the cache. The first such reason is the one that is told.
  void note(const Refusal& refusal);
  // The compiler gets the whole command, so nothing before this counts.
  void passThrough(const Refusal& refusal);

  // The subjects of explanations.
  void noteExplained(const std::string& subject);
  Strings explained() const;

  // Whether every step so far has a result that follows from what is known of it.
  bool isRepeatable() const;

  // For a process that does part of another's command.
  std::optional<Refusal> refusal() const;
  Strings fields() const;
  void addFields(const Strings& fields);

  // Logs the command and counts it, unless nothing was noted.
  void finish(const Strings& argv, Store& store) const;

 private:
  mutable std::mutex mutex_;
  unsigned events_ = 0;
  bool isRepeatable_ = true;
  Usage usage_;
  std::array<Strings, 3> steps_;  // By their place.
  std::set<std::string> explained_;
  std::optional<Refusal> refusal_;
};

// The reason on the last line of a log, if that command was passed through.
std::string reasonInLog(const std::string& log, const std::string& compiler);

}  // namespace fatlink
