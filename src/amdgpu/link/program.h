// The objects of a link with their symbols resolved, by the rules that lld will follow too: the
// first group of a name wins, a strong definition beats a weak one, and the first weak one the
// rest.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <optional>

#include "amdgpu/object.h"

namespace fatlink::amdgpu {

struct SymbolId {
  uint32_t object = 0;
  uint32_t index = 0;

  auto operator<=>(const SymbolId&) const = default;
};

class Program {
 public:
  // Throws if a symbol has two strong definitions.
  explicit Program(std::vector<Object> objects);

  const std::vector<Object>& objects() const { return objects_; }
  const Symbol& operator[](SymbolId id) const { return objects_[id.object].symbols[id.index]; }

  // The definition that a reference means, or nothing.
  std::optional<SymbolId> resolve(SymbolId reference) const;
  std::optional<SymbolId> find(std::string_view name) const;

  // The definitions that the loader will see, in the order of the objects.
  std::vector<SymbolId> exported() const;
  bool isDiscarded(uint32_t object, uint32_t section) const;

 private:
  void define(SymbolId id, std::string& duplicates);

  std::vector<Object> objects_;
  llvm::StringMap<uint32_t> groupOwners_;
  llvm::StringMap<SymbolId> definitions_;
};

}  // namespace fatlink::amdgpu
