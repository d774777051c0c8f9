#include "amdgpu/link/program.h"

#include "amdgpu/descriptor.h"
#include "support/error.h"

namespace fatlink::amdgpu {

Program::Program(std::vector<Object> objects) : objects_(std::move(objects)) {
  std::string duplicates;
  for (uint32_t object = 0; object < objects_.size(); ++object) {
    for (const Section& section : objects_[object].sections)
      if (!section.group.empty()) groupOwners_.try_emplace(section.group, object);
    for (uint32_t index = 0; index < objects_[object].symbols.size(); ++index)
      define({object, index}, duplicates);
  }
  if (!duplicates.empty()) fail("{}", duplicates.substr(1));
}

void Program::define(SymbolId id, std::string& duplicates) {
  const Symbol& symbol = (*this)[id];
  if (symbol.isLocal || !symbol.isDefined() || isDiscarded(id.object, symbol.section)) return;
  const auto [entry, isNew] = definitions_.try_emplace(symbol.name, id);
  if (isNew || symbol.isWeak) return;
  if ((*this)[entry->second].isWeak)
    entry->second = id;
  else if (!isDescriptor(symbol))  // Its kernel is reported.
    duplicates +=
        format("\nduplicate symbol: {}\n  defined in {}\n  defined in {}", demangle(symbol.name),
               objects_[entry->second.object].name, objects_[id.object].name);
}

std::optional<SymbolId> Program::resolve(SymbolId reference) const {
  const Symbol& symbol = (*this)[reference];
  if (!symbol.isLocal) return find(symbol.name);
  return symbol.isDefined() ? std::optional(reference) : std::nullopt;
}

std::optional<SymbolId> Program::find(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<SymbolId> Program::exported() const {
  std::vector<SymbolId> ids;
  for (const auto& entry : definitions_)
    if ((*this)[entry.second].isExported()) ids.push_back(entry.second);
  std::sort(ids.begin(), ids.end());
  return ids;
}

bool Program::isDiscarded(uint32_t object, uint32_t section) const {
  const std::string_view group = objects_[object].sections[section].group;
  return !group.empty() && groupOwners_.lookup(group) != object;
}

}  // namespace fatlink::amdgpu
