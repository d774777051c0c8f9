// A kernel descriptor, and the rules that turn a count of registers into its fields.
#pragma once

#include <llvm/Support/AMDHSAKernelDescriptor.h>

#include <string_view>

#include "amdgpu/object.h"
#include "amdgpu/target.h"

namespace fatlink::amdgpu {

constexpr std::string_view kDescriptorSuffix = ".kd";

inline std::string kernelOfDescriptor(std::string_view symbol) {
  return std::string(symbol.substr(0, symbol.rfind(kDescriptorSuffix)));
}

bool isDescriptor(const Symbol& symbol);

// Each is one more than the highest register named.
struct Registers {
  uint64_t vgprs = 0;
  uint64_t agprs = 0;
  uint64_t sgprs = 0;
};

inline Registers registersOf(const Usage& own) {
  return {own.registers, own.agprs, own.scalarRegisters};
}

// What a wave takes of the vector and of the scalar register file, as metadata counts it.
uint64_t vectorRegisterCount(const Processor& processor, const Registers& registers);
uint64_t scalarRegisterCount(const Processor& processor, const Registers& registers);

class Descriptor {
 public:
  Descriptor(const Object& object, const Symbol& symbol);

  std::string_view bytes() const;
  unsigned waveSize() const;
  bool usesWgpMode() const;
  unsigned simdsPerWorkgroup(const Processor& processor) const;
  Modes modes(const Processor& processor) const;
  uint32_t lds() const { return fields_.group_segment_fixed_size; }
  uint32_t stack() const { return fields_.private_segment_fixed_size; }
  uint64_t vectorRegisters(const Processor& processor) const;

  // The registers that the hardware fills before the kernel starts.
  Registers initialRegisters(const Processor& processor) const;
  // The most vector registers with which a workgroup of that many threads can still start.
  uint64_t vectorRegisterBudget(const Processor& processor, uint64_t threads) const;
  // The encoding rounds a count of vector registers up to a multiple of this.
  unsigned vectorGranule(const Processor& processor) const;

  // `leastVector` lets a kernel ask for more than it uses, which caps the waves that run at once.
  void setRegisters(const Processor& processor, const Registers& registers, uint64_t leastVector);
  void setStack(uint32_t bytes, bool dynamic);
  void setLds(uint32_t bytes) { fields_.group_segment_fixed_size = bytes; }

 private:
  llvm::amdhsa::kernel_descriptor_t fields_{};
};

}  // namespace fatlink::amdgpu
