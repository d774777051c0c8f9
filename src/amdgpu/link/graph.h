// The call graph of what kernels can reach, and what follows from it. It knows no ELF.
#pragma once

#include <llvm/ADT/SparseBitVector.h>

#include <functional>

#include "amdgpu/summary.h"
#include "link_record.h"

namespace fatlink::amdgpu {

struct Node : RecordedFunction {
  HiddenBytes hidden;
  uint32_t maxThreads = plugin::kMostThreads;  // The largest workgroup that its code allows for.
  std::string file;
};

// Dynamic LDS is one variable for each function that uses it.
struct Variable {
  std::string name;
  uint32_t size = 0;
  uint32_t alignment = 1;
  bool atZero = false;  // What the compiler has already laid out for a kernel.
};

struct CallGraph {
  std::vector<Node> nodes;
  std::vector<Variable> variables;
};

// What a function needs together with all that it can call.
struct Needs {
  uint64_t vectorRegisters = 0;
  uint64_t matrixRegisters = 0;
  uint64_t scalarRegisters = 0;
  uint64_t stack = 0;
  bool growsStack = false;
  std::optional<uint32_t> recursiveNode;  // One that it reaches, and that can reach itself.
  HiddenBytes hidden;
  uint32_t maxThreads = plugin::kMostThreads;
  llvm::SparseBitVector<> variables;
};

// The needs of each of `roots`, in time linear in the graph.
std::vector<Needs> needsOf(const CallGraph& graph, const std::vector<uint32_t>& roots);

// The shortest chain of one call or more from a node to one that `isEnd` accepts, or just the
// node if there is none.
std::vector<uint32_t> chainFrom(const CallGraph& graph, uint32_t start,
                                const std::function<bool(const Node&)>& isEnd);

// "a() -> (pointer) -> b()", without the middle of a long one.
std::string describeChain(const CallGraph& graph, const std::vector<uint32_t>& chain);

}  // namespace fatlink::amdgpu
