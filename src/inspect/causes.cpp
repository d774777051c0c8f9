#include "inspect/causes.h"

#include <algorithm>
#include <unordered_set>

namespace fatlink {
namespace {

// Of equals, the first.
uint32_t greatest(const CallGraph& graph, const Chain& functions, const Figure& figure) {
  return std::ranges::max(functions, {},
                          [&](uint32_t function) { return graph[function].own.*figure.member; });
}

Cause blame(const CallGraph& graph, const Reach& reach, const Figure& figure, uint32_t function) {
  return {&figure, function, graph[function].own.*figure.member, reach.chainTo(function)};
}

Cause stackCause(const CallGraph& graph, const Reach& reach, const Figure& figure, bool unbounded,
                 bool& recursive) {
  Chain deepest{reach.order.front()};
  const auto stacks = stacksOf(graph, deepest);
  if (unbounded) {
    const std::optional<uint32_t> cycle = stacks.at(deepest.front()).recursive;
    recursive = cycle.has_value();
    if (cycle) return blame(graph, reach, figure, *cycle);
    for (const uint32_t function : reach.order)
      if (graph[function].allocatesStack) return blame(graph, reach, figure, function);
  }
  while (const auto callee = stacks.at(deepest.back()).deepestCallee) deepest.push_back(*callee);
  Cause cause = blame(graph, reach, figure, greatest(graph, deepest, figure));
  cause.chain = deepest;
  return cause;
}

Cause largestVariable(const Image& image, const std::vector<SharedUse>& map, const Figure& figure) {
  Cause cause;
  for (const SharedUse& use : map)
    if (const uint64_t size = image.variables[use.variable].size; size > cause.value)
      cause = {&figure, use.chain.back(), size, use.chain};
  return cause;
}

std::vector<SharedUse> mapSharedMemory(const Image& image, const Reach& reach) {
  std::vector<SharedUse> map;
  std::unordered_set<uint32_t> seen;
  for (const uint32_t function : reach.order)
    for (const uint32_t variable : image.functions[function].variables)
      if (seen.insert(variable).second) map.push_back({variable, reach.chainTo(function)});
  std::ranges::stable_sort(map, {}, [&](const SharedUse& use) {
    const SharedVariable& variable = image.variables[use.variable];
    return std::pair(variable.dynamic, variable.address.value_or(UINT64_MAX));
  });
  return map;
}

}  // namespace

const Cause* Causes::causeOf(uint64_t Usage::* member) const {
  for (const Cause& cause : causes)
    if (cause.figure->member == member) return &cause;
  return nullptr;
}

Causes explain(const Image& image, const Kernel& kernel) {
  if (!kernel.function) return {};
  const CallGraph& graph = image.functions;
  const Reach reach(graph, *kernel.function);
  Causes result{.sharedMap = mapSharedMemory(image, reach),
                .callees = {reach.order.begin() + 1, reach.order.end()}};
  for (const Figure& figure : kFigures) {
    const bool isStack = figure.member == &Usage::stack;
    const Cause cause =
        isStack ? stackCause(graph, reach, figure, kernel.unboundedStack, result.recursive)
        : figure.member == &Usage::sharedMemory
            ? largestVariable(image, result.sharedMap, figure)
            : blame(graph, reach, figure, greatest(graph, reach.order, figure));
    if (cause.value > 0 || (isStack && kernel.unboundedStack)) result.causes.push_back(cause);
  }
  for (const uint32_t function : reach.order)
    result.reachableCodeSize += graph[function].own.codeSize;
  return result;
}

void propagateSpills(Image& image) {
  for (Kernel& kernel : image.kernels) {
    if (!kernel.function) continue;
    const Reach reach(image.functions, *kernel.function);
    for (const uint32_t function : reach.order)
      for (const auto member : {&Usage::spills, &Usage::scalarSpills})
        kernel.usage.*member =
            std::max(kernel.usage.*member, image.functions[function].own.*member);
  }
}

}  // namespace fatlink
