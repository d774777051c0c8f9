#include "inspect/budgets.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <map>

#include "inspect/reading.h"
#include "inspect/terminal.h"
#include "inspect/wording.h"
#include "support/error.h"

namespace fatlink {
namespace {

using Limit = Budgets::Limit;

constexpr size_t kMostBreachesShown = 20;
constexpr size_t kMostOthersShown = 5;

// For each figure, the last limit for this architecture, else the last for all.
std::map<const Figure*, Limit> limitsFor(const std::vector<Limit>& limits, const Image& image,
                                         const std::string& arch) {
  std::map<const Figure*, Limit> chosen;
  for (const Limit& limit : limits)
    if (limit.arch.empty()) chosen[limit.figure] = limit;
  for (const Limit& limit : limits)
    if (!limit.arch.empty() && (namesArch(limit.arch, arch) || namesArch(limit.arch, image.arch)))
      chosen[limit.figure] = limit;
  return chosen;
}

bool hasEnoughOccupancy(const Image& image, const Kernel& kernel, const Limit& limit) {
  if (!kernel.occupancy)
    fail("cannot check {}: the limits of {} are not known", limit.spelling, image.arch);
  const Occupancy& occupancy = *kernel.occupancy;
  if (!limit.percent && limit.value > occupancy.maxWaves)
    fail("{} can never be met: {} holds at most {} {}\n  for a percentage, write {}%",
         limit.spelling, image.arch, occupancy.maxWaves, occupancy.unit, limit.spelling);
  return (limit.percent ? occupancy.percent() : occupancy.waves) >= limit.value;
}

bool isUnbounded(const Kernel& kernel, const Figure& figure) {
  return figure.member == &Usage::stack && kernel.unboundedStack;
}

bool isWithin(const Image& image, const Kernel& kernel, const Limit& limit) {
  if (limit.figure == nullptr) return hasEnoughOccupancy(image, kernel, limit);
  return !isUnbounded(kernel, *limit.figure) && kernel.usage.*limit.figure->member <= limit.value;
}

std::string describeExcess(const Kernel& kernel, const Limit& limit) {
  if (limit.figure == nullptr)
    return format("occupancy is under {}: {}", limit.spelling,
                  describeOccupancy(*kernel.occupancy));
  if (isUnbounded(kernel, *limit.figure))
    return format("stack has no known bound, against {}", limit.spelling);
  return format("{} {}, over {}", limit.figure->label, kernel.usage.*limit.figure->member,
                limit.spelling);
}

// Accumulation registers count among the registers.
bool bearsOn(const Figure& figure, const Kernel& kernel, const Limit& limit) {
  const Figure& whole = figure.member == &Usage::agprs ? *findFigure("registers") : figure;
  if (limit.figure != nullptr) return &whole == limit.figure;
  return contains(kernel.occupancy->limitedBy, whole.key);
}

// So that mending the worst function does not just bring up the next.
std::string describeOthersOver(const Image& image, const Causes& explanation, const Limit& limit) {
  const Cause* worst =
      limit.figure == nullptr ? nullptr : explanation.causeOf(limit.figure->member);
  if (worst == nullptr) return "";
  Strings others;
  for (const uint32_t callee : explanation.callees) {
    const Function& function = image.functions[callee];
    if (callee != worst->function && function.own.*limit.figure->member > limit.value)
      others.push_back(
          format("{} ({})", shortName(function.name), function.own.*limit.figure->member));
  }
  if (const size_t count = others.size(); count > kMostOthersShown) {
    others.resize(kMostOthersShown);
    others.push_back(format("and {} more", count - kMostOthersShown));
  }
  return others.empty() ? "" : "\n    also over: " + join(others, ", ");
}

std::string describeBreach(const Image& image, const Kernel& kernel, const Limit& limit) {
  std::string text = format("\n  {}: {}", kernel.name, describeExcess(kernel, limit));
  const Causes explanation = explain(image, kernel);
  for (const Cause& cause : explanation.causes)
    if (bearsOn(*cause.figure, kernel, limit))
      text += format("\n    {}: {}", cause.figure->label,
                     describeCause(image, kernel, explanation, cause));
  return text + describeOthersOver(image, explanation, limit);
}

bool parseAmount(llvm::StringRef text, Limit& limit) {
  limit.percent = limit.figure == nullptr && text.consume_back("%");
  if (limit.percent)
    return !text.getAsDouble(limit.value) && limit.value >= 0 && limit.value <= 100;
  uint32_t number = 0;
  if (text.getAsInteger(10, number)) return false;
  limit.value = number;
  return true;
}

}  // namespace

void Budgets::add(const Figure* figure, std::string_view option, const std::string& typed) {
  Limit limit{figure, format("{}={}", option, typed)};
  const size_t equals = typed.rfind('=');
  if (equals != std::string::npos) limit.arch = typed.substr(0, equals);
  if (!parseAmount(typed.substr(equals + 1), limit))
    fail("{} takes a number{}, which ARCH= may precede, not '{}'", option,
         figure == nullptr ? " of waves or a percentage such as 50%" : "", typed);
  if (equals != std::string::npos && !looksLikeArch(limit.arch))
    fail("{}: '{}' is not the name of an architecture", limit.spelling, limit.arch);
  limits_.push_back(std::move(limit));
}

void Budgets::check(const Image& image, const std::string& arch) const {
  const std::map<const Figure*, Limit> limits = limitsFor(limits_, image, arch);
  std::string breaches;
  size_t count = 0;
  for (const Kernel& kernel : image.kernels) {
    bool over = false;
    for (const auto& [figure, limit] : limits) {
      if (isWithin(image, kernel, limit)) continue;
      over = true;
      if (count < kMostBreachesShown) breaches += describeBreach(image, kernel, limit);
    }
    count += over ? 1 : 0;
  }
  if (count > kMostBreachesShown) breaches += format("\n  and {} more", count - kMostBreachesShown);
  if (count > 0) fail("{} over budget for {}{}", counted(count, "kernel"), arch, breaches);
}

}  // namespace fatlink
