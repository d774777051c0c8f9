#include "amdgpu/link/kernel_limits.h"

#include <algorithm>

#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

class KernelCheck {
 public:
  KernelCheck(const CallGraph& graph, const LinkedKernel& kernel, const Needs& needs,
              const Processor& processor)
      : graph_(graph), kernel_(kernel), needs_(needs), processor_(processor) {}

  void checkLds(uint64_t size, const LdsLayout& layout) const {
    if (size <= processor_.ldsPerWorkgroup) return;
    std::vector<uint32_t> reached;
    for (const unsigned index : needs_.variables) reached.push_back(index);
    std::ranges::stable_sort(reached, {}, [&](uint32_t index) { return layout.addresses[index]; });
    std::string lines;
    for (const uint32_t index : reached) lines += describeVariable(index, layout);
    fail("the kernel {} needs {} bytes of LDS, and {} has {}{}", name(), size, processor_.name,
         processor_.ldsPerWorkgroup, lines);
  }

  void checkRegisters() const {
    const uint64_t need = vectorRegisterCount(processor_, registersOf(kernel_, needs_, processor_));
    const uint64_t budget = kernel_.fields.vectorRegisterBudget(processor_, kernel_.maxThreads());
    if (kernel_.closed || need <= budget) return;
    std::string chains = blame(&Node::vectorRegisters, needs_.vectorRegisters, "VGPRs");
    if (needs_.matrixRegisters != 0)
      chains += blame(&Node::matrixRegisters, needs_.matrixRegisters, "AGPRs");
    fail(
        "the kernel {} needs {} vector registers, and its launch bounds of {} threads leave {}{}\n "
        " {}",
        name(), need, kernel_.maxThreads(), budget, chains, wayOut(need));
  }

  // The descriptor's fields hold no more, whatever the summaries say.
  void checkEncodable() const {
    constexpr uint64_t kMostScalar = 106;
    constexpr uint64_t kMostVector = 256;
    if (needs_.scalarRegisters > kMostScalar || needs_.vectorRegisters > kMostVector ||
        needs_.matrixRegisters > kMostVector)
      fail("the kernel {} reaches code with more registers than {} has", name(), processor_.name);
  }

  void checkStack() const {
    const unsigned granule = processor_.generation >= 11 ? 256 : 1024;
    const unsigned bits = processor_.generation >= 12 ? 18 : processor_.generation == 11 ? 15 : 13;
    const uint64_t limit = ((uint64_t{1} << bits) - 1) * granule / kernel_.fields.waveSize();
    if (needs_.stack > limit)
      fail("the kernel {} needs {} bytes of stack for each thread, and {} allows {}", name(),
           needs_.stack, processor_.name, limit);
  }

  std::string unboundedStackWarning() const {
    std::string cause;
    if (const std::optional<uint32_t> start = needs_.recursiveNode) {
      const auto closes = [&](const Node& node) { return &node == &graph_.nodes[*start]; };
      cause = "cycle: " + describeChain(graph_, chainFrom(graph_, *start, closes));
    } else {
      cause = "allocates at run time: " + chainTo([](const Node& node) { return node.growsStack; });
    }
    return format(
        "the stack of the kernel {} has no bound\n  {}\n"
        "  it gets {} bytes, or more if the program raises hipLimitStackSize",
        name(), cause,
        std::max<uint64_t>(needs_.stack, kernel_.closed ? kernel_.fields.stack() : 0));
  }

  std::string smallerBlockWarning() const {
    return format(
        "the kernel {} can be launched with at most {} threads, not {}\n"
        "  compiled for {}: {}\n  raise --max-threads, or lower the kernel's __launch_bounds__",
        name(), needs_.maxThreads, kernel_.maxThreads(), needs_.maxThreads,
        chainTo([&](const Node& node) { return node.maxThreads == needs_.maxThreads; }));
  }

 private:
  std::string name() const { return demangle(graph_.nodes[kernel_.node].name); }

  std::string chainTo(const std::function<bool(const Node&)>& isEnd) const {
    const std::vector<uint32_t> chain = chainFrom(graph_, kernel_.node, isEnd);
    return format("{} in {}", describeChain(graph_, chain), graph_.nodes[chain.back()].file);
  }

  std::string blame(uint64_t Node::* field, uint64_t count, std::string_view what) const {
    return format("\n  {} {}: {}", count, what,
                  chainTo([&](const Node& node) { return node.*field == count; }));
  }

  std::string wayOut(uint64_t need) const {
    constexpr uint64_t kStep = 64;
    uint64_t threads = plugin::kMostThreads;
    while (threads > kStep && kernel_.fields.vectorRegisterBudget(processor_, threads) < need)
      threads -= kStep;
    if (needs_.maxThreads < kernel_.maxThreads())
      return format("compile its callees with --max-threads={}, or give it __launch_bounds__({})",
                    kernel_.maxThreads(), threads);
    return format("give it __launch_bounds__({0}), or build with --max-threads={0} if it has none",
                  threads);
  }

  std::string describeVariable(uint32_t index, const LdsLayout& layout) const {
    const Variable& variable = graph_.variables[index];
    return format("\n  {}: {} at offset {}",
                  variable.name.empty() ? "the kernel's own" : demangle(variable.name),
                  variable.size == 0 ? "dynamic" : format("{} bytes", variable.size),
                  layout.addresses[index]);
  }

  const CallGraph& graph_;
  const LinkedKernel& kernel_;
  const Needs& needs_;
  const Processor& processor_;
};

// A library can have thousands of kernels with one cause.
class LimitedWarnings {
 public:
  explicit LimitedWarnings(std::string_view rest) : rest_(rest) {}

  void add(const std::function<std::string()>& message) {
    if (++count_ <= kMost) warn("{}", message());
  }
  void finish() const {
    if (count_ > kMost) warn("{} more kernels {}", count_ - kMost, rest_);
  }

 private:
  static constexpr size_t kMost = 20;
  std::string_view rest_;
  size_t count_ = 0;
};

}  // namespace

void checkKernelLimits(const CallGraph& graph, const std::vector<LinkedKernel>& kernels,
                       const std::vector<Needs>& needs, const LdsLayout& layout,
                       const Processor& processor) {
  LimitedWarnings unbounded("have a stack with no bound");
  LimitedWarnings smaller("are limited to fewer threads by their callees");
  for (size_t i = 0; i < kernels.size(); ++i) {
    const KernelCheck check(graph, kernels[i], needs[i], processor);
    check.checkLds(layout.sizes[i], layout);
    check.checkEncodable();
    check.checkRegisters();
    check.checkStack();
    if (needs[i].growsStack || needs[i].recursiveNode)
      unbounded.add([&] { return check.unboundedStackWarning(); });
    if (!kernels[i].closed && needs[i].maxThreads < kernels[i].maxThreads())
      smaller.add([&] { return check.smallerBlockWarning(); });
  }
  unbounded.finish();
  smaller.finish();
}

}  // namespace fatlink::amdgpu
