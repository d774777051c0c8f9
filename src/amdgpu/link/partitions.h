// Plans the link-time optimisation of a program's bitcode, from its modules' symbols alone.
//
// A symbol is owned if the image needs it under its name: a kernel, a variable, or a function whose
// address is taken or that native code names. The owned functions of one module make a partition,
// with a copy of all that they call by name in any module. All owned variables make one further
// partition. Nothing else is ever generated.
#pragma once

#include <llvm/Support/JSON.h>

#include "amdgpu/object.h"

namespace fatlink::amdgpu {

// As describeBitcode() in plugin/import.h gives it.
struct IrSymbol {
  enum class Kind : uint8_t { Kernel, Function, Alias, Lds, Literal, Constant, Variable };
  enum class Linkage : uint8_t { Declared, Optional, Local, Weak, Odr, Strong };

  std::string name;
  Kind kind = Kind::Variable;
  Linkage linkage = Linkage::Declared;
  bool exported = false;
  bool used = false;
  uint64_t instructions = 0;
  std::vector<uint64_t> callees;  // These two are indices into the module's symbols.
  std::vector<uint64_t> addresses;
  std::string signature;
  Strings indirectCalls;
  uint64_t minimumWaves = 0;

  bool isDefined() const { return linkage >= Linkage::Local; }
  bool isCode() const { return kind <= Kind::Alias; }
  // An alias counts as calling its target.
  const std::vector<uint64_t>& called() const { return kind == Kind::Alias ? addresses : callees; }
};

struct Bitcode {
  std::string name;
  Bytes bytes;
  std::string hash;
  std::vector<IrSymbol> symbols;
};

std::vector<IrSymbol> parseIrSymbols(const std::string& description);

// One of a link's inputs.
struct Participant {
  const Object* object = nullptr;
  const Bitcode* bitcode = nullptr;  // Null for a native object.
};

struct Partition {
  std::string name;  // For messages.
  bool isData = false;
  uint64_t instructions = 0;
  uint64_t kernels = 0;
  // What to take of each module, as importFrom() in plugin/import.h reads it.
  std::vector<std::pair<const Bitcode*, llvm::json::Array>> imports;
};

// Throws if a symbol has two strong definitions.
std::vector<Partition> planPartitions(const std::vector<Participant>& inputs);

}  // namespace fatlink::amdgpu
