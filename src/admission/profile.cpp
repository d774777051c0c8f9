#include "admission/profile.h"

#include <algorithm>
#include <span>

namespace fatlink {
namespace {

uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return static_cast<double>(value) * numerator / std::max<uint64_t>(denominator, 1);
}

}  // namespace

Profile Profile::movedTowards(const Profile& other) const {
  const auto mix = [&](uint64_t Profile::* part) { return (2 * (this->*part) + other.*part) / 3; };
  return {mix(&Profile::peak), mix(&Profile::rise), mix(&Profile::hold), mix(&Profile::afterwards)};
}

uint64_t Profile::memoryAt(uint64_t time, uint64_t resident) const {
  if (time < rise) return resident + scaled(peak - std::min(peak, resident), time, rise);
  return time <= rise + hold ? peak : afterwards;
}

void MemoryCurve::add(uint64_t time, uint64_t resident) {
  peak_ = std::max(peak_, resident);
  if (resident >= peak_ / 10 * 7) lastHigh_ = samples_.size();
  samples_.push_back({time, resident});
}

// A process that is exiting has little memory too.
bool MemoryCurve::hasFallen() const {
  const uint64_t high = samples_[lastHigh_].time;
  return samples_.size() > lastHigh_ + 3 && samples_.back().time > high + (high / 32);
}

// The rise is the slowest that no sample in the upper half exceeds.
Profile MemoryCurve::profile() const {
  const uint64_t high = samples_[lastHigh_].time;
  Profile found{peak_, high};
  for (const Sample& sample : samples_)
    if (sample.resident > peak_ / 2)
      found.rise = std::min(found.rise, scaled(sample.time, peak_, sample.resident));
  found.hold = high - found.rise;
  if (!hasFallen()) return found;
  const std::span low = std::span(samples_).subspan(lastHigh_ + 1);
  for (const Sample& sample : low) found.afterwards += sample.resident / low.size();
  return found;
}

Profile MemoryCurve::forecast(const Profile& expected, uint64_t least) const {
  const auto [elapsed, resident] = samples_.back();
  // A driver's first tools are small, so a fall from far below the expected peak says nothing.
  if (hasFallen() && peak_ >= std::max(expected.peak, least) / 3)
    return Profile::flat(resident + (resident / 10));
  const uint64_t seen = std::max(least, resident + (resident / 4));
  // It would have reached that peak long ago, and must not hold memory back for it.
  constexpr uint64_t kGrace = 5'000'000;
  if (expected.rise != 0 && elapsed > (4 * (expected.rise + expected.hold)) + kGrace)
    return Profile::flat(seen);
  const uint64_t top = std::max(expected.peak, seen);
  // A larger step of one kind takes longer too.
  const auto toScale = [&](uint64_t value) { return scaled(value, top, expected.peak); };
  const bool isUnlike =
      top > 2 * expected.peak || elapsed > 2 * toScale(expected.rise + expected.hold);
  if (isUnlike) return Profile::flat(top);
  return {top, scaled(toScale(expected.rise), top - resident, top), toScale(expected.hold),
          toScale(expected.afterwards)};
}

}  // namespace fatlink
