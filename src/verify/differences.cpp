#include "verify/differences.h"

#include <algorithm>
#include <array>

#include "support/error.h"

namespace fatlink {
namespace {

Strings aspectsThatDiffer(Aspects first, Aspects second) {
  for (const auto& [name, values] : second) first.try_emplace(name);
  const auto spellValues = [](const std::set<std::string>& values) {
    return values.empty() ? "none" : join({values.begin(), values.end()}, " and ");
  };
  Strings found;
  for (const auto& [name, values] : first) {
    const std::set<std::string>& others = second[name];
    if (values == others) continue;
    const bool isLong =
        std::ranges::any_of(values, isDigest) || std::ranges::any_of(others, isDigest);
    found.push_back(
        isLong ? name : format("{} ({} -> {})", name, spellValues(values), spellValues(others)));
  }
  return found;
}

}  // namespace

std::vector<Difference> differencesBetween(const Facts& first, const Facts& second) {
  std::vector<Difference> differences;
  for (const auto& [subject, aspects] : first.subjects) {
    const auto other = second.subjects.find(subject);
    if (other == second.subjects.end())
      differences.push_back({subject, Difference::OnlyInFirst});
    else if (aspects != other->second)
      differences.push_back(
          {subject, Difference::Changed, aspectsThatDiffer(aspects, other->second)});
  }
  for (const auto& [subject, aspects] : second.subjects)
    if (!first.subjects.contains(subject))
      differences.push_back({subject, Difference::OnlyInSecond});
  std::ranges::sort(differences, {}, &Difference::subject);
  return differences;
}

std::string describeDifference(const Difference& difference, std::string_view first,
                               std::string_view second) {
  constexpr std::array kKinds{
      "the image", "kernel ", "function ", "variable ", "the registration of ",
      "section ",  "",        "the "};
  const Subject& subject = difference.subject;
  const std::string what = format("{}{}{}{}", subject.place, subject.place.empty() ? "" : ": ",
                                  kKinds.at(subject.kind), demangle(subject.symbol));
  const bool isPlural =
      subject.kind == Subject::Behaviour && contains({"messages", "side files"}, subject.symbol);
  if (difference.kind == Difference::Changed)
    return format("{} {}: {}", what, isPlural ? "differ" : "differs",
                  join(difference.aspects, ", "));
  return format("{} {} only in {}", what, isPlural ? "are" : "is",
                difference.kind == Difference::OnlyInFirst ? first : second);
}

}  // namespace fatlink
