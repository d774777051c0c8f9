// Functions that can call each other need the same things, so each strongly connected component is
// worked out once. Tarjan's algorithm finishes a component after all those that it calls.
#include "amdgpu/link/graph.h"

#include <algorithm>
#include <span>

#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

constexpr uint32_t kUnseen = UINT32_MAX;

// A cycle gets room for one round of all its functions, up to this much. Beyond that, the
// program's stack limit decides.
constexpr uint64_t kMostStackForCycle = 16 << 10;

void addOwnNeeds(Needs& needs, const Node& node) {
  needs.vectorRegisters = std::max(needs.vectorRegisters, node.vectorRegisters);
  needs.matrixRegisters = std::max(needs.matrixRegisters, node.matrixRegisters);
  needs.scalarRegisters = std::max(needs.scalarRegisters, node.scalarRegisters);
  needs.growsStack |= node.growsStack;
  needs.hidden |= node.hidden;
  needs.maxThreads = std::min(needs.maxThreads, node.maxThreads);
  for (const uint32_t variable : node.variables) needs.variables.set(variable);
}

void addCalleeNeeds(Needs& needs, const Needs& callee) {
  needs.vectorRegisters = std::max(needs.vectorRegisters, callee.vectorRegisters);
  needs.matrixRegisters = std::max(needs.matrixRegisters, callee.matrixRegisters);
  needs.scalarRegisters = std::max(needs.scalarRegisters, callee.scalarRegisters);
  needs.stack = std::max(needs.stack, callee.stack);
  needs.growsStack |= callee.growsStack;
  if (!needs.recursiveNode) needs.recursiveNode = callee.recursiveNode;
  needs.hidden |= callee.hidden;
  needs.maxThreads = std::min(needs.maxThreads, callee.maxThreads);
  needs.variables |= callee.variables;
}

class Propagation {
 public:
  explicit Propagation(const CallGraph& graph)
      : nodes_(graph.nodes), place_(nodes_.size(), kUnseen), component_(nodes_.size(), kUnseen) {}

  const Needs& needsOf(uint32_t root) {
    if (place_[root] == kUnseen) enter(root);
    while (!path_.empty()) step();
    return needs_[component_[root]];
  }

 private:
  struct Visit {
    uint32_t node;
    uint32_t lowest;  // The earliest place in open_ that it is known to reach.
    size_t nextCallee = 0;
  };

  void enter(uint32_t node) {
    place_[node] = open_.size();
    open_.push_back(node);
    path_.push_back({node, place_[node]});
  }

  void step() {
    Visit& visit = path_.back();
    if (visit.nextCallee < nodes_[visit.node].callees.size()) {
      const uint32_t callee = nodes_[visit.node].callees[visit.nextCallee++];
      if (place_[callee] == kUnseen) return enter(callee);
      if (component_[callee] == kUnseen) visit.lowest = std::min(visit.lowest, place_[callee]);
      return;
    }
    const Visit done = visit;
    path_.pop_back();
    if (done.lowest != place_[done.node]) {
      path_.back().lowest = std::min(path_.back().lowest, done.lowest);
      return;
    }
    finishComponent(std::span(open_).subspan(done.lowest));
    open_.resize(done.lowest);
  }

  void finishComponent(std::span<const uint32_t> members) {
    Needs needs;
    uint64_t allFrames = 0;
    uint64_t largestFrame = 0;
    for (const uint32_t member : members) component_[member] = needs_.size();
    for (const uint32_t member : members) {
      const Node& node = nodes_[member];
      addOwnNeeds(needs, node);
      allFrames += node.frameBytes;
      largestFrame = std::max(largestFrame, node.frameBytes);
      for (const uint32_t callee : node.callees) {
        if (component_[callee] != needs_.size())
          addCalleeNeeds(needs, needs_[component_[callee]]);
        else if (!node.name.empty() && !needs.recursiveNode)
          needs.recursiveNode = member;
      }
    }
    needs.stack += std::max(largestFrame, std::min(allFrames, kMostStackForCycle));
    needs_.push_back(std::move(needs));
  }

  const std::vector<Node>& nodes_;
  std::vector<uint32_t> place_;
  std::vector<uint32_t> component_;
  std::vector<uint32_t> open_;  // The nodes that were entered and are in no component yet.
  std::vector<Visit> path_;
  std::vector<Needs> needs_;
};

}  // namespace

std::vector<Needs> needsOf(const CallGraph& graph, const std::vector<uint32_t>& roots) {
  Propagation propagation(graph);
  std::vector<Needs> needs;
  needs.reserve(roots.size());
  for (const uint32_t root : roots) needs.push_back(propagation.needsOf(root));
  return needs;
}

std::vector<uint32_t> chainFrom(const CallGraph& graph, uint32_t start,
                                const std::function<bool(const Node&)>& isEnd) {
  std::vector<uint32_t> caller(graph.nodes.size(), kUnseen);
  std::vector<uint32_t> queue{start};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const uint32_t callee : graph.nodes[queue[next]].callees) {
      if (caller[callee] != kUnseen) continue;
      caller[callee] = queue[next];
      queue.push_back(callee);
      if (!isEnd(graph.nodes[callee])) continue;
      std::vector<uint32_t> chain{callee, caller[callee]};
      while (chain.back() != start) chain.push_back(caller[chain.back()]);
      return {chain.rbegin(), chain.rend()};
    }
  }
  return {start};
}

std::string describeChain(const CallGraph& graph, const std::vector<uint32_t>& chain) {
  constexpr size_t kEnds = 6;
  Strings names;
  for (size_t i = 0; i < chain.size(); ++i) {
    const std::string& name = graph.nodes[chain[i]].name;
    if (i < kEnds || chain.size() - i <= kEnds)
      names.push_back(name.empty() ? "(pointer)" : demangle(name));
    else if (i == kEnds)
      names.push_back(format("({} more)", chain.size() - 2 * kEnds));
  }
  return join(names, " -> ");
}

}  // namespace fatlink::amdgpu
