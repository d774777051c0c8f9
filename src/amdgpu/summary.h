// What the link must know about an object's code, beyond its symbols and relocations.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "amdgpu/plugin/contract.h"
#include "core/image.h"
#include "support/text.h"

namespace fatlink::amdgpu {

struct Object;

using HiddenBytes = std::bitset<plugin::kHiddenBytes>;

// The execution modes that a kernel's descriptor sets for every function that the kernel runs.
// Each is a bit's number, and an index into plugin::kModeNames.
using Modes = std::bitset<plugin::kModeNames.size()>;

// What a function's code asks of the kernels that run it, apart from registers and memory.
struct Constraints {
  HiddenBytes hidden;
  uint32_t maxThreads = plugin::kMostThreads;
  Modes modes;
};

// Every `symbol` here is an index into the object's symbol table.

struct FunctionFacts {
  uint32_t symbol = 0;
  bool closed = false;  // It is, or serves, a kernel whose descriptor the compiler got right.
  bool allocatesStack = false;
  uint32_t minWaves = 0;  // The second argument of a kernel's __launch_bounds__.
  Usage own;
  Constraints constraints;
  std::string signature;  // Empty if the object does not say.
  std::vector<uint32_t> calls;
  Strings indirectCalls;
};

struct AddressTaken {
  uint32_t symbol = 0;
  std::string signature;
};

enum class LdsLinkage : uint8_t { Local, Declared, Weak, Strong };

struct LdsFacts {
  std::optional<uint32_t> symbol;  // What relocations for its address name, if there are any.
  std::string name;
  uint32_t size = 0;  // 0 for an array without a bound, which is dynamic unless a file defines it.
  uint32_t alignment = 1;
  LdsLinkage linkage = LdsLinkage::Local;
  bool laidOutByCompiler = false;  // For a closed kernel, besides any relocations.
};

struct Summary {
  std::vector<FunctionFacts> functions;
  std::vector<AddressTaken> addressesTaken;
  std::vector<LdsFacts> lds;
  uint32_t waveSize = 0;          // 0 if the object does not say.
  bool coarseSignatures = false;  // They stop before the space, as LLVM's own do.
};

// Each gives nothing if the object has no summary of its kind, and throws if it is damaged.
std::optional<Summary> readPluginSummary(const Object& object);
std::optional<Summary> readLlvmSummary(const Object& object);

// The function as a node of a call graph, still without callees, variables and a readable name.
Function functionOf(const Object& object, const FunctionFacts& facts);

// Fills in the checksum of an object that the plugin has just summarised.
void sealObject(const std::string& path);
void sealBytes(std::string& bytes);

}  // namespace fatlink::amdgpu
