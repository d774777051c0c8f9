#include "admission/policy.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "support/sizes.h"

namespace fatlink {
namespace {

// A resting step holds memory until it has resumed, so all that it needs goes first.
bool isAhead(const Entry& one, const Entry& other) {
  const auto rank = [](const Entry& entry) {
    return std::tuple(entry.state != Entry::Resuming, !entry.has(Entry::Urgent),
                      entry.commandStarted, entry.since, entry.place);
  };
  return rank(one) < rank(other);
}

bool isOlder(const Entry& one, const Entry& other) {
  return std::tie(one.since, one.place) < std::tie(other.since, other.place);
}

bool wantsJob(const Entry* entry) {
  return entry->state == Entry::Waiting || entry->state == Entry::Resuming;
}

bool isLiveHolder(const Entry& entry) {
  return entry.holdsMemory() && !entry.has(Entry::Suspended);
}

}  // namespace

Policy::Policy(const Entry& self, std::span<const Entry> others, const Limits& limits)
    : self_(self), limits_(limits) {
  std::map<uint64_t, uint64_t> processes{{self.process, self.processBytes}};
  for (const Entry& other : others) {
    if (!other.has(Entry::Suspended) &&
        (limits.jobs || (other.processorScope == self.processorScope &&
                         !other.has(Entry::Elsewhere) && !self.has(Entry::Elsewhere))))
      forJobs_.push_back(&other);
    if (!limits.memory && other.memoryScope != self.memoryScope) continue;
    forMemory_.push_back(&other);
    processes.try_emplace(other.process, other.processBytes);
  }
  for (const auto& process : processes) processBytes_ += process.second;
}

bool Policy::hasJobs(unsigned processors) const {
  uint64_t jobs = self_.jobs;
  for (const Entry* other : forJobs_) jobs += other->isActive() ? other->jobs : 0;
  return jobs <= limits_.jobs.value_or(processors);
}

uint64_t Policy::memoryInUse() const {
  uint64_t bytes = processBytes_ + self_.resident;
  for (const Entry* other : forMemory_) bytes += other->resident;
  return bytes;
}

uint64_t Policy::budget(int64_t spare) const {
  return std::min<uint64_t>(limits_.memory.value_or(UINT64_MAX),
                            std::max<int64_t>(0, memoryInUse() + spare));
}

Policy::Verdict Policy::jobVerdict(unsigned processors) const {
  for (const Entry* other : forJobs_)
    if (wantsJob(other) && isAhead(*other, self_)) return Verdict::NotItsTurn;
  return hasJobs(processors) ? Verdict::Start : Verdict::NoJob;
}

// Memory only rises between the moments at which some step falls or ends, so the highest sum is at
// one of those.
bool Policy::fits(uint64_t budget) const {
  uint64_t fixed = processBytes_;
  std::vector<const Entry*> steps{&self_};
  for (const Entry* other : forMemory_) {
    if (other->isActive())
      steps.push_back(other);
    else
      fixed += other->resident;
  }
  const auto fitsAt = [&](uint64_t time) {
    uint64_t sum = fixed;
    for (const Entry* step : steps) sum += step->forecast.memoryAt(time, step->resident);
    return sum <= budget;
  };
  return std::ranges::all_of(steps, [&](const Entry* step) {
    const uint64_t fall = step->forecast.rise + step->forecast.hold;
    return fitsAt(fall) && fitsAt(fall + step->forecast.tail);
  });
}

// Much smaller steps may pass one that waits for memory, but only into memory that it will not
// need. So it starts, at the latest, when the steps of earlier commands have ended.
bool Policy::mayOvertake(const Entry& head, uint64_t budget) const {
  uint64_t sum = processBytes_ + head.forecast.peak + self_.forecast.peak;
  for (const Entry* other : forMemory_)
    if (other->holdsMemory() && other->commandStarted >= head.commandStarted)
      sum += other->forecast.peak;
  return !head.has(Entry::Alone) && 4 * self_.forecast.peak <= head.forecast.peak && sum <= budget;
}

Policy::Verdict Policy::verdict(unsigned processors, int64_t spare) const {
  const Verdict forJob = jobVerdict(processors);
  if (forJob != Verdict::Start || self_.state == Entry::Resuming) return forJob;
  const Entry* head = nullptr;
  bool hasCompany = false;
  for (const Entry* other : forMemory_) {
    if (other->has(Entry::Suspended)) continue;
    if (other->state == Entry::WaitingForMemory && isAhead(*other, head ? *head : self_))
      head = other;
    if (!other->isActive() && (!other->holdsMemory() || self_.has(Entry::Urgent))) continue;
    if (other->has(Entry::Alone) || self_.has(Entry::Alone)) return Verdict::NoMemory;
    hasCompany = true;
  }
  const uint64_t most = budget(spare);
  return (!hasCompany || fits(most)) && (head == nullptr || mayOvertake(*head, most))
             ? Verdict::Start
             : Verdict::NoMemory;
}

bool Policy::isOldestRunning() const {
  return self_.isActive() && std::ranges::none_of(forMemory_, [&](const Entry* other) {
           return other->isActive() && isOlder(*other, self_);
         });
}

// The oldest running step counts first, even if resting ones are older. They wait for it.
bool Policy::mustEnd(int64_t spare) const {
  if (isOldestRunning() || self_.has(Entry::Suspended)) return false;
  uint64_t sum = processBytes_ + self_.resident;
  const Entry* oldestRunning = nullptr;
  bool isOldest = true;
  for (const Entry* other : forMemory_) {
    if (other->isActive() && (oldestRunning == nullptr || isOlder(*other, *oldestRunning)))
      oldestRunning = other;
    if (!isLiveHolder(*other) || isOlder(*other, self_)) sum += other->resident;
    isOldest &= !isLiveHolder(*other) || !isOlder(*other, self_);
  }
  if (oldestRunning != nullptr && !isOlder(*oldestRunning, self_)) sum += oldestRunning->resident;
  return !isOldest && sum > budget(spare);
}

bool Policy::takesOnlyIdleJobs(unsigned processors) const {
  return std::ranges::none_of(forJobs_, wantsJob) && hasJobs(processors);
}

size_t Policy::placeInQueue() const {
  return std::ranges::count_if(forJobs_, [&](const Entry* other) {
    return !other->holdsMemory() && isAhead(*other, self_);
  });
}

Profile Policy::guess() const {
  uint64_t bytes = self_.has(Entry::Elsewhere) ? 0 : 256 * kMiB;
  for (const Entry* other : forMemory_)
    if (other->kind == self_.kind) bytes = std::max(bytes, other->peak + (other->peak / 2));
  return Profile::flat(bytes);
}

}  // namespace fatlink
