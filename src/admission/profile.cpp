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
  return {mix(&Profile::peak), mix(&Profile::rise), mix(&Profile::hold), mix(&Profile::afterwards),
          tail == 0 || other.tail == 0 ? tail + other.tail : mix(&Profile::tail)};
}

uint64_t Profile::memoryAt(uint64_t time, uint64_t resident) const {
  if (time < rise) return resident + scaled(peak - std::min(peak, resident), time, rise);
  if (time <= rise + hold) return peak;
  return tail == 0 || time <= rise + hold + tail ? afterwards : 0;
}

void MemoryCurve::add(uint64_t time, uint64_t resident) {
  peak_ = std::max(peak_, resident);
  if (resident > lastGrowth_.resident + (lastGrowth_.resident / 64)) lastGrowth_ = {time, resident};
  if (resident >= peak_ / 10 * 7) lastHigh_ = samples_.size();
  samples_.push_back({time, resident});
}

// A process that is exiting has little memory too.
bool MemoryCurve::hasFallen() const {
  const uint64_t high = samples_[lastHigh_].time;
  return samples_.size() > lastHigh_ + 3 && samples_.back().time > high + (high / 32);
}

// The rise is the slowest that no sample in the upper half exceeds.
Profile MemoryCurve::profile(bool hasEnded) const {
  const uint64_t high = samples_[lastHigh_].time;
  Profile found{peak_, high};
  for (const Sample& sample : samples_)
    if (sample.resident > peak_ / 2)
      found.rise = std::min(found.rise, scaled(sample.time, peak_, sample.resident));
  found.hold = high - found.rise;
  if (!hasFallen()) return found;
  const std::span low = std::span(samples_).subspan(lastHigh_ + 1);
  for (const Sample& sample : low) found.afterwards += sample.resident / low.size();
  if (hasEnded) found.tail = low.back().time - high;
  return found;
}

Profile MemoryCurve::forecast(const Profile& expected, uint64_t least) const {
  const auto [elapsed, resident] = samples_.back();
  const uint64_t seen = resident + (resident / 10);
  // A larger step of one kind takes longer too.
  const auto toScale = [&](uint64_t value, uint64_t peak) {
    return scaled(value, peak, expected.peak);
  };
  // What is left of a stretch that began at that time. One that is overdue has no known end.
  const auto leftOf = [&](uint64_t stretch, uint64_t began) -> std::optional<uint64_t> {
    const uint64_t end = began + toScale(stretch, peak_);
    if (stretch == 0 || elapsed > end + (end / 4)) return std::nullopt;
    return std::max(end, elapsed + 1) - elapsed;
  };
  // A driver's first tools are small, so far below the expected peak a fall or a pause says
  // nothing.
  const bool isGrown = peak_ >= std::max(expected.peak, least) / 3;
  if (isGrown && hasFallen())
    return {seen, 0, 0, seen, leftOf(expected.tail, samples_[lastHigh_].time).value_or(0)};
  if (isGrown && expected.rise != 0 && elapsed - lastGrowth_.time > elapsed / 8 && peak_ >= least) {
    const std::optional<uint64_t> hold = leftOf(expected.hold, lastGrowth_.time);
    if (!hold) return Profile::flat(seen);
    return {seen, 0, *hold, toScale(expected.afterwards, peak_), toScale(expected.tail, peak_)};
  }

  // It would have reached its peak long ago, and must not hold memory back for it.
  constexpr uint64_t kGrace = 5'000'000;
  if (expected.rise != 0 && elapsed > (4 * (expected.rise + expected.hold)) + kGrace)
    return Profile::flat(std::max(least, seen));
  const uint64_t top = std::max({expected.peak, least, seen});
  const bool isUnlike =
      top > 2 * expected.peak || elapsed > 2 * toScale(expected.rise + expected.hold, top);
  if (isUnlike) return Profile::flat(std::max(top, resident + (resident / 4)));
  return {top, scaled(toScale(expected.rise, top), top - resident, top),
          toScale(expected.hold, top), toScale(expected.afterwards, top),
          toScale(expected.tail, top)};
}

}  // namespace fatlink
