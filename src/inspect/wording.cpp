#include "inspect/wording.h"

#include <algorithm>

#include "inspect/terminal.h"
#include "support/error.h"

namespace fatlink {
namespace {

std::string describeStack(const Function& function, const Kernel& kernel, const Causes& explanation,
                          const std::string& where) {
  if (explanation.recursive) return format("recursion in {}", where);
  if (kernel.unboundedStack && function.allocatesStack) return format("alloca in {}", where);
  return format("a frame of {} bytes in {}", function.own.stack, where);
}

std::string describeLargestVariable(const Image& image, const Causes& explanation) {
  const auto sizeOf = [&](const SharedUse& use) { return image.variables[use.variable].size; };
  const SharedVariable& variable =
      image.variables[std::ranges::max_element(explanation.sharedMap, {}, sizeOf)->variable];
  return format("{} bytes for {}", variable.size, variable.name);
}

std::string wayTo(const Image& image, const Cause& cause) {
  return cause.chain.size() > 1 ? ", through " + describeChain(image, cause.chain) : "";
}

std::string placeOf(const Image& image, const Kernel& kernel, const Cause& cause) {
  const std::string& name = image.functions[cause.function].name;
  return (cause.function == kernel.function ? "the kernel itself" : name) + wayTo(image, cause);
}

// What a count of registers holds beyond the most that one function names.
std::string describeRest(const Image& image, const Kernel& kernel, const Causes& explanation,
                         const Cause& cause) {
  const uint64_t total = kernel.usage.*cause.figure->member;
  if (total <= cause.value) return "";
  const Cause* agprs = explanation.causeOf(&Usage::agprs);
  if (cause.figure->member != &Usage::registers || agprs == nullptr)
    return format("; and {} that the hardware or the compiler reserves", total - cause.value);
  const std::string where = placeOf(image, kernel, *agprs);
  if (total <= agprs->value) return format("; raised to the {} AGPRs in {}", agprs->value, where);
  const uint64_t vgprs = total - agprs->value;
  return format("{}; and {} AGPRs in {}",
                vgprs > cause.value ? format("; rounded up to {}", vgprs) : "", agprs->value,
                where);
}

}  // namespace

std::string describeChain(const Image& image, const Chain& chain) {
  Strings names;
  for (const uint32_t function : chain)
    names.emplace_back(shortName(image.functions[function].name));
  return join(names, " > ");
}

std::string describeCause(const Image& image, const Kernel& kernel, const Causes& explanation,
                          const Cause& cause) {
  const Function& function = image.functions[cause.function];
  const std::string way = wayTo(image, cause);
  const std::string where = placeOf(image, kernel, cause);
  const auto member = cause.figure->member;
  if (member == &Usage::stack) return describeStack(function, kernel, explanation, where);
  if (member == &Usage::sharedMemory) return describeLargestVariable(image, explanation) + way;
  if (member == &Usage::registers || member == &Usage::scalarRegisters)
    return format("{} in {}{}", cause.value, where,
                  describeRest(image, kernel, explanation, cause));
  return format("{}{} in {}", cause.value, member == &Usage::codeSize ? " bytes" : "", where);
}

std::string describeLimits(const Occupancy& occupancy) {
  std::string text = join(occupancy.limitedBy, ", ");
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::string describeOccupancy(const Occupancy& occupancy) {
  const std::string limits = describeLimits(occupancy);
  return format("{} of {} {} ({:.0f}%) with blocks of {}{}{}", occupancy.waves, occupancy.maxWaves,
                occupancy.unit, occupancy.percent(), counted(occupancy.blockSize, "thread"),
                limits.empty() ? "" : ", limited by ", limits);
}

}  // namespace fatlink
