// Which LDS variable each object's relocations mean.
#pragma once

#include <cstdint>
#include <map>

#include "amdgpu/link/program.h"

namespace fatlink::amdgpu {

struct LdsSymbol {
  std::string name;
  uint32_t size = 0;  // 0 for dynamic LDS.
  uint32_t alignment = 1;
  bool isDefined = false;  // Dynamic LDS needs no definition.
};

class LdsSymbols {
 public:
  // Throws if a variable has two sizes, or two strong definitions.
  explicit LdsSymbols(const Program& program);

  // Null if the symbol stands for no LDS variable. Equal variables give equal pointers.
  const LdsSymbol* find(SymbolId reference) const;

 private:
  std::vector<LdsSymbol> variables_;
  std::map<SymbolId, size_t> references_;
};

}  // namespace fatlink::amdgpu
