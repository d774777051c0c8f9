// A cubin's functions, with what its .nv.info and .nv.callgraph sections say of them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace fatlink::nvidia {

// An instruction that needs the address of a shared-memory variable. Linking resolves them all.
struct SharedReference {
  std::string_view variable;
  uint64_t size = 0;  // 0 if the variable is another file's, or dynamic.
  uint64_t offset = 0;
  uint32_t type = 0;
  int64_t addend = 0;
};

// The views point into the bytes that were read.
struct CubinFunction {
  std::string_view symbol;
  std::string_view code;
  bool isKernel = false;
  bool isWeak = false;
  unsigned registers = 0;  // A linked kernel's covers its callees.
  unsigned spills = 0;     // Instructions that spill or refill.
  unsigned barriers = 0;
  uint64_t frame = 0;
  std::optional<uint32_t> stack;  // Of a linked kernel.
  uint64_t sharedMemory = 0;
  std::optional<unsigned> maxThreads;
  std::set<uint32_t> callees;  // Symbol indices, with the possible targets of indirect calls.
  std::vector<SharedReference> sharedReferences;
};

constexpr uint32_t kUnboundedStack = UINT32_MAX;

// The defined functions, by symbol index. Throws, naming `name`, if the file is damaged.
std::map<uint32_t, CubinFunction> readCubinFunctions(std::string_view bytes,
                                                     const std::string& name);

// The C++ name of a symbol, without the marks by which nvcc tells one file's statics from
// another's.
std::string readableName(std::string_view symbol);

}  // namespace fatlink::nvidia
