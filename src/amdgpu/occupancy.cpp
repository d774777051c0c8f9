#include "amdgpu/occupancy.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>

namespace fatlink::amdgpu {
namespace {

// What the waves of a block share: one compute unit, or a pair of them.
struct BlockHome {
  unsigned simds;
  unsigned barriers;
  uint64_t lds;
};

BlockHome homeOf(const Processor& processor, const Demand& demand) {
  if (processor.generation == 9) return {4, 16, processor.ldsPerWorkgroup};
  if (demand.pairsComputeUnits) return {4, 32, 2 * processor.ldsPerWorkgroup};
  return {2, 16, processor.ldsPerWorkgroup};
}

unsigned wavesByVgprs(const Processor& processor, const Demand& demand) {
  const unsigned widening = std::max(1U, demand.waveSize / processor.defaultWaveSize());
  return processor.vgprsPerSimd / llvm::alignTo(demand.vgprs * widening, processor.vgprsPerBlock);
}

unsigned wavesBySgprs(const Processor& processor, uint64_t sgprs) {
  if (processor.generation > 9 || sgprs <= 80) return processor.wavesPerSimd;
  if (sgprs <= 88) return 9;
  return sgprs <= 100 ? 8 : 7;
}

}  // namespace

Occupancy occupancyOf(const Processor& processor, const Demand& demand, const Launch& launch) {
  const BlockHome home = homeOf(processor, demand);
  const unsigned blockSize = launch.blockSize.value_or(demand.maxThreads);
  const unsigned wavesPerBlock = llvm::divideCeil(blockSize, demand.waveSize);
  const unsigned slots = processor.wavesPerSimd * home.simds;
  const uint64_t lds = demand.lds + launch.dynamicSharedMemory;

  // A block of one wave needs no barrier.
  unsigned bySize = wavesPerBlock == 1 ? slots : std::min(slots / wavesPerBlock, home.barriers);
  if (blockSize > demand.maxThreads) bySize = 0;
  unsigned byLds = lds == 0 ? slots : std::min<uint64_t>(slots, home.lds / lds);
  if (lds > processor.ldsPerWorkgroup) byLds = 0;

  const auto wavesOf = [&](unsigned blocks) -> unsigned {
    return llvm::divideCeil(blocks * wavesPerBlock, home.simds);
  };
  const std::pair<const char*, unsigned> limits[] = {
      {"registers", wavesByVgprs(processor, demand)},
      {"scalar_registers", wavesBySgprs(processor, demand.sgprs)},
      {"shared_memory", wavesOf(byLds)},
      {"block_size", wavesOf(bySize)}};
  const unsigned waves =
      std::ranges::min(limits, {}, [](auto limit) { return limit.second; }).second;
  Occupancy occupancy{"waves per SIMD", waves, processor.wavesPerSimd, blockSize,
                      std::min({bySize, byLds, waves * home.simds / wavesPerBlock})};
  for (const auto& [name, most] : limits)
    if (most == waves && waves < processor.wavesPerSimd) occupancy.limitedBy.emplace_back(name);
  return occupancy;
}

}  // namespace fatlink::amdgpu
