#include "inspect/causes.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

namespace fatlink {
namespace {

// The functions that a kernel can reach, nearest first, and a shortest way to each.
class Reach {
 public:
  Reach(const Image& image, uint32_t root) : order{root}, callers_{{root, root}} {
    for (size_t i = 0; i < order.size(); ++i)
      for (const uint32_t callee : image.functions[order[i]].callees)
        if (callers_.try_emplace(callee, order[i]).second) order.push_back(callee);
  }

  Chain chainTo(uint32_t function) const {
    Chain chain{function};
    while (chain.back() != order.front()) chain.push_back(callers_.at(chain.back()));
    std::ranges::reverse(chain);
    return chain;
  }

  std::vector<uint32_t> order;

 private:
  std::unordered_map<uint32_t, uint32_t> callers_;
};

// One depth-first walk, which ignores the calls that close a cycle and remembers the first.
class StackWalk {
 public:
  StackWalk(const Image& image, uint32_t root) : functions_(image.functions), root_(root) {
    std::vector<std::pair<uint32_t, size_t>> path{{root, 0}};
    nodes_[root];
    while (!path.empty()) {
      auto& [function, next] = path.back();
      if (next == functions_[function].callees.size()) {
        finish(function);
        path.pop_back();
      } else if (const uint32_t callee = functions_[function].callees[next++]; enter(callee)) {
        path.emplace_back(callee, 0);
      }
    }
  }

  Chain deepest() const {
    Chain chain{root_};
    while (const auto callee = nodes_.at(chain.back()).deepestCallee) chain.push_back(*callee);
    return chain;
  }

  std::optional<uint32_t> recursive;

 private:
  struct Node {
    bool finished = false;
    uint64_t depth = 0;
    std::optional<uint32_t> deepestCallee;
  };

  bool enter(uint32_t function) {
    const auto [node, isNew] = nodes_.try_emplace(function);
    if (!isNew && !node->second.finished && !recursive) recursive = function;
    return isNew;
  }

  void finish(uint32_t function) {
    Node node{.finished = true};
    for (const uint32_t callee : functions_[function].callees)
      if (const uint64_t depth = nodes_.at(callee).depth; depth > node.depth)
        node = {true, depth, callee};
    node.depth += functions_[function].own.stack;
    nodes_[function] = node;
  }

  const std::vector<Function>& functions_;
  uint32_t root_;
  std::unordered_map<uint32_t, Node> nodes_;
};

class Explainer {
 public:
  Explainer(const Image& image, const Kernel& kernel)
      : image_(image), kernel_(kernel), reach_(image, *kernel.function) {}

  Explanation run() {
    mapSharedMemory();
    for (const Figure& figure : kFigures) {
      const Cause cause = causeOf(figure);
      if (cause.value > 0 || (figure.member == &Usage::stack && kernel_.unboundedStack))
        result_.causes.push_back(cause);
    }
    result_.callees.assign(reach_.order.begin() + 1, reach_.order.end());
    for (const uint32_t function : reach_.order)
      result_.reachableCodeSize += image_.functions[function].own.codeSize;
    return std::move(result_);
  }

 private:
  Cause causeOf(const Figure& figure) {
    if (figure.member == &Usage::stack) return stackCause(figure);
    if (figure.member == &Usage::sharedMemory) return largestVariable(figure);
    return blame(figure, greatest(reach_.order, figure));
  }

  // Of equals, the nearest to the kernel.
  uint32_t greatest(const std::vector<uint32_t>& functions, const Figure& figure) const {
    return std::ranges::max(functions, {}, [&](uint32_t function) {
      return image_.functions[function].own.*figure.member;
    });
  }

  Cause blame(const Figure& figure, uint32_t function) const {
    return {&figure, function, image_.functions[function].own.*figure.member,
            reach_.chainTo(function)};
  }

  Cause stackCause(const Figure& figure) {
    const StackWalk walk(image_, reach_.order.front());
    if (kernel_.unboundedStack) {
      result_.recursive = walk.recursive.has_value();
      if (walk.recursive) return blame(figure, *walk.recursive);
      for (const uint32_t function : reach_.order)
        if (image_.functions[function].allocatesStack) return blame(figure, function);
    }
    Cause cause = blame(figure, greatest(walk.deepest(), figure));
    cause.chain = walk.deepest();
    return cause;
  }

  Cause largestVariable(const Figure& figure) const {
    Cause cause;
    for (const SharedUse& use : result_.sharedMap)
      if (const uint64_t size = image_.variables[use.variable].size; size > cause.value)
        cause = {&figure, use.chain.back(), size, use.chain};
    return cause;
  }

  void mapSharedMemory() {
    std::unordered_set<uint32_t> seen;
    for (const uint32_t function : reach_.order)
      for (const uint32_t variable : image_.functions[function].variables)
        if (seen.insert(variable).second)
          result_.sharedMap.push_back({variable, reach_.chainTo(function)});
    std::ranges::stable_sort(result_.sharedMap, {}, [&](const SharedUse& use) {
      const SharedVariable& variable = image_.variables[use.variable];
      return std::pair(variable.dynamic,
                       variable.address.value_or(std::numeric_limits<uint64_t>::max()));
    });
  }

  const Image& image_;
  const Kernel& kernel_;
  Reach reach_;
  Explanation result_;
};

}  // namespace

const Cause* Explanation::causeOf(uint64_t Usage::* member) const {
  for (const Cause& cause : causes)
    if (cause.figure->member == member) return &cause;
  return nullptr;
}

Explanation explain(const Image& image, const Kernel& kernel) {
  return kernel.function ? Explainer(image, kernel).run() : Explanation();
}

void propagateSpills(Image& image) {
  for (Kernel& kernel : image.kernels) {
    if (!kernel.function) continue;
    const Reach reach(image, *kernel.function);
    for (const uint32_t function : reach.order)
      for (const auto member : {&Usage::spills, &Usage::scalarSpills})
        kernel.usage.*member =
            std::max(kernel.usage.*member, image.functions[function].own.*member);
  }
}

}  // namespace fatlink
