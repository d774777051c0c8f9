#include "amdgpu/link/kernel_limits.h"

#include <algorithm>
#include <array>
#include <map>

#include "amdgpu/occupancy.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

// A kernel under check.
struct Subject {
  const LinkGraph& graph;
  const LinkedKernel& kernel;
  const Needs& needs;
  const Processor& processor;

  std::string name() const { return demangle(graph.functions[kernel.node].symbol); }

  // The chain to each of the nearest functions that `isCause` accepts, with that function's file.
  Strings chainsTo(llvm::function_ref<bool(uint32_t)> isCause, size_t most) const {
    const Reach reach(graph.functions, kernel.node);
    Strings chains;
    for (const uint32_t function : reach.order)
      if (chains.size() < most && isCause(function))
        chains.push_back(format("{} in {}", describeChain(graph.functions, reach.chainTo(function)),
                                graph.files[function]));
    return chains;
  }

  std::string chainTo(llvm::function_ref<bool(uint32_t)> isCause) const {
    return join(chainsTo(isCause, 1), "");
  }
};

// A library can have thousands of kernels with one cause, so only the first few are named.
class Warnings {
 public:
  explicit Warnings(bool areWanted) : areWanted_(areWanted) {}

  // `kind` completes "N more kernels ...".
  void add(std::string_view kind, llvm::function_ref<std::string()> message) {
    if (areWanted_ && ++counts_[kind] <= kMost) warn("{}", message());
  }

  void finish() const {
    for (const auto& [kind, count] : counts_)
      if (count > kMost) warn("{} more kernels {}", count - kMost, kind);
  }

 private:
  static constexpr size_t kMost = 20;
  bool areWanted_;
  std::map<std::string_view, size_t> counts_;
};

void checkLds(const Subject& subject, uint64_t size, const LdsLayout& layout) {
  if (size <= subject.processor.ldsPerWorkgroup) return;
  std::vector<uint32_t> reached;
  for (const unsigned index : subject.needs.variables) reached.push_back(index);
  std::ranges::stable_sort(reached, {}, [&](uint32_t index) { return layout.addresses[index]; });
  std::string lines;
  for (const uint32_t index : reached) {
    const Variable& variable = subject.graph.variables[index];
    lines += format("\n  {}: {} at offset {}",
                    variable.name.empty() ? "the kernel's own" : demangle(variable.name),
                    variable.size == 0 ? "dynamic" : format("{} bytes", variable.size),
                    layout.addresses[index]);
  }
  fail("the kernel {} needs {} bytes of LDS, and {} has {}{}", subject.name(), size,
       subject.processor.name, subject.processor.ldsPerWorkgroup, lines);
}

std::string wayOutOfBudget(const Subject& subject, uint64_t need) {
  constexpr uint64_t kStep = 64;
  const LinkedKernel& kernel = subject.kernel;
  uint64_t threads = plugin::kMostThreads;
  while (threads > kStep && kernel.fields.vectorRegisterBudget(subject.processor, threads) < need)
    threads -= kStep;
  if (subject.needs.maxThreads < kernel.maxThreads())
    return format("compile its callees with --max-threads={}, or give it __launch_bounds__({})",
                  kernel.maxThreads(), threads);
  return format("give it __launch_bounds__({0}), or build with --max-threads={0} if it has none",
                threads);
}

void checkRegisters(const Subject& subject) {
  const auto& [graph, kernel, needs, processor] = subject;
  // No processor addresses more (getAddressableNumSGPRs in LLVM), so a larger count would overflow
  // the descriptor's field.
  constexpr uint64_t kMostSgprs = 106;
  if (needs.registers.sgprs > kMostSgprs ||
      std::max(needs.registers.vgprs, needs.registers.agprs) > processor.addressableVgprs)
    fail("the kernel {} reaches code with more registers than {} has", subject.name(),
         processor.name);

  const uint64_t need = vectorRegisterCount(processor, registersOf(kernel, needs, processor));
  const uint64_t budget = kernel.fields.vectorRegisterBudget(processor, kernel.maxThreads());
  if (kernel.closed || need <= budget) return;
  const auto blame = [&](uint64_t Usage::* member, uint64_t count, std::string_view what) {
    const auto hasThem = [&](uint32_t f) {
      return subject.graph.functions[f].own.*member == count;
    };
    return count == 0 ? "" : format("  {} {}: {}\n", count, what, subject.chainTo(hasThem));
  };
  fail(
      "the kernel {} needs {} vector registers, and its launch bounds of {} threads leave {}\n{}{} "
      " {}",
      subject.name(), need, kernel.maxThreads(), budget,
      blame(&Usage::registers, needs.registers.vgprs, "VGPRs"),
      blame(&Usage::agprs, needs.registers.agprs, "AGPRs"), wayOutOfBudget(subject, need));
}

void checkStack(const Subject& subject, Warnings& warnings) {
  const Stack& stack = subject.needs.stack;
  const LinkedKernel& kernel = subject.kernel;
  // The unit and the width of COMPUTE_TMPRING_SIZE.WAVESIZE (getMaxWaveScratchSize in LLVM).
  const unsigned generation = subject.processor.generation;
  const unsigned granule = generation >= 11 ? 256 : 1024;
  const unsigned bits = generation >= 12 ? 18 : generation == 11 ? 15 : 13;
  const uint64_t limit = ((uint64_t{1} << bits) - 1) * granule / kernel.fields.waveSize();
  if (stack.bytes > limit)
    fail("the kernel {} needs {} bytes of stack for each thread, and {} allows {}", subject.name(),
         stack.bytes, subject.processor.name, limit);
  if (!subject.needs.hasUnboundedStack()) return;

  const CallGraph& graph = subject.graph.functions;
  const auto cause = [&] {
    if (stack.recursive)
      return "cycle: " + describeChain(graph, cycleThrough(graph, *stack.recursive));
    return "allocates at run time: " +
           subject.chainTo([&](uint32_t function) { return graph[function].allocatesStack; });
  };
  if (stack.bytes > kMaxDynamicStack)
    return warnings.add("need more stack than the HIP 6 runtime gives them", [&] {
      return format(
          "the kernel {} needs at least {} bytes of stack, but the HIP 6 runtime cuts a stack with "
          "no bound to 16 KiB\n  {}\n  remove that, or shrink the frames that 'fatlink inspect "
          "--why' names",
          subject.name(), stack.bytes, cause());
    });
  warnings.add("have a stack with no bound", [&] {
    const uint64_t given =
        std::max<uint64_t>(stack.bytes, kernel.closed ? kernel.fields.stack() : 0);
    return format(
        "the stack of the kernel {} has no bound\n  {}\n"
        "  it gets {} bytes, or more if the program raises hipLimitStackSize: in HIP 6, up to 16 "
        "KiB",
        subject.name(), cause(), std::min(given, kMaxDynamicStack));
  });
}

// The compiler chooses the cache invalidations and waits of an atomic or a fence by the first three
// modes ("Memory Model" in AMDGPUUsage), so in another mode such code is wrong. With other
// denormals it only rounds as the kernel does, which a stock link allows too.
void checkModes(const Subject& subject, Warnings& warnings) {
  constexpr std::array<std::string_view, Modes().size()> kFlags{
      "with -mtgsplit", "without -mtgsplit", "with -mcumode", "with -fgpu-flush-denormals-to-zero",
      "without -fgpu-flush-denormals-to-zero"};
  const Modes unmet = subject.needs.modes & ~subject.kernel.fields.modes(subject.processor);
  for (size_t mode = 0; mode < unmet.size(); ++mode) {
    if (!unmet[mode]) continue;
    const auto message = [&] {
      return format(
          "the kernel {} runs in another mode than a callee that was compiled {}\n  {}\n"
          "  compile both with that flag, or neither",
          subject.name(), kFlags[mode],
          subject.chainTo([&](uint32_t f) { return subject.graph.constraints[f].modes[mode]; }));
    };
    if (mode < plugin::kFlushDenormals) fail("{}", message());
    warnings.add("treat denormals in another way than their callees", message);
  }
}

void checkMaxThreads(const Subject& subject, Warnings& warnings) {
  const uint32_t most = subject.needs.maxThreads;
  if (subject.kernel.closed || most >= subject.kernel.maxThreads()) return;
  warnings.add("are limited to fewer threads by their callees", [&] {
    return format(
        "the kernel {} can be launched with at most {} threads, not {}\n"
        "  compiled for {}: {}\n  raise --max-threads, or lower the kernel's __launch_bounds__",
        subject.name(), most, subject.kernel.maxThreads(), most, subject.chainTo([&](uint32_t f) {
          return subject.graph.constraints[f].maxThreads == most;
        }));
  });
}

void checkMinWaves(const Subject& subject, Warnings& warnings) {
  const LinkedKernel& kernel = subject.kernel;
  const Processor& processor = subject.processor;
  const auto wavesWith = [&](const Registers& registers) {
    return wavesByRegisters(processor, kernel.fields.waveSize(),
                            vectorRegisterCount(processor, registers),
                            scalarRegisterCount(processor, registers));
  };
  const auto own = [&](uint32_t f) { return registersOf(subject.graph.functions[f].own); };
  const Registers& all = subject.needs.registers;
  // If the kernel's own code misses the bound, the compiler has said so.
  if (kernel.closed || wavesWith(all) >= kernel.minWaves ||
      wavesWith(own(kernel.node)) < kernel.minWaves)
    return;
  warnings.add("miss the waves of their __launch_bounds__ because of their callees", [&] {
    constexpr size_t kMostNamed = 4;
    Strings chains = subject.chainsTo(
        [&](uint32_t f) { return wavesWith(own(f)) < kernel.minWaves; }, kMostNamed);
    if (chains.empty())  // One function has the VGPRs, and another the AGPRs.
      chains = {subject.chainTo([&](uint32_t f) { return own(f).vgprs == all.vgprs; }),
                subject.chainTo([&](uint32_t f) { return own(f).agprs == all.agprs; })};
    return format(
        "the __launch_bounds__ of the kernel {} ask for {} waves, but with its callees it has {} "
        "vector and {} scalar registers, which allow {}\n  too many in: {}\n"
        "  link with --lto, which compiles a callee for the bounds of its kernels",
        subject.name(), kernel.minWaves, vectorRegisterCount(processor, all),
        scalarRegisterCount(processor, all), wavesWith(all), join(chains, "\n  too many in: "));
  });
}

}  // namespace

void checkKernelLimits(const LinkGraph& graph, const std::vector<LinkedKernel>& kernels,
                       const std::vector<Needs>& needs, const LdsLayout& layout,
                       const Processor& processor, bool warns) {
  Warnings warnings(warns);
  for (size_t i = 0; i < kernels.size(); ++i) {
    const Subject subject{graph, kernels[i], needs[i], processor};
    checkLds(subject, layout.sizes[i], layout);
    checkRegisters(subject);
    checkStack(subject, warnings);
    checkModes(subject, warnings);
    checkMaxThreads(subject, warnings);
    checkMinWaves(subject, warnings);
  }
  warnings.finish();
}

}  // namespace fatlink::amdgpu
