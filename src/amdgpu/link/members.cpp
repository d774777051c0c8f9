#include "amdgpu/link/members.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

#include <set>

#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

struct Names {
  std::vector<std::string_view> defined;
  std::vector<std::string_view> needed;
  std::vector<std::string_view> weak;  // Those of the defined that another definition may replace.
};

Names globalNamesOf(const Object& object) {
  Names names;
  for (const Symbol& symbol : object.symbols) {
    if (symbol.isLocal) continue;
    if (symbol.isDefined()) names.defined.push_back(symbol.name);
    if (symbol.isDefined() && symbol.isWeak) names.weak.push_back(symbol.name);
    if (symbol.place == Symbol::Place::Undefined && !symbol.isWeak)
      names.needed.push_back(symbol.name);
  }
  for (const LdsFacts& variable : object.summary.lds) {
    if (variable.linkage == LdsLinkage::Declared && variable.size != 0)
      names.needed.push_back(variable.name);
    if (variable.linkage == LdsLinkage::Weak || variable.linkage == LdsLinkage::Strong)
      names.defined.push_back(variable.name);
  }
  return names;
}

void requireSame(const std::vector<Object>& objects, std::string_view what,
                 uint32_t (*valueOf)(const Object&)) {
  const Object* first = nullptr;
  for (const Object& object : objects) {
    if (valueOf(object) == 0) continue;
    if (first == nullptr) first = &object;
    if (valueOf(object) != valueOf(*first))
      fail("mixed {}s\n  {} has {} {}\n  {} has {} {}", what, first->name, what, valueOf(*first),
           object.name, what, valueOf(object));
  }
}

}  // namespace

std::vector<Object> selectMembers(std::vector<Input> inputs) {
  llvm::StringMap<Input*> offered;
  llvm::StringMap<Input*> overrides;
  llvm::StringSet<> defined;
  llvm::StringSet<> settled;  // The strong definitions.
  std::vector<std::string_view> needed;
  const auto strongNamesOf = [](Names names) {
    const std::set<std::string_view> weak(names.weak.begin(), names.weak.end());
    std::erase_if(names.defined, [&](std::string_view name) { return weak.contains(name); });
    return names.defined;
  };
  const auto take = [&](Input& input) {
    input.optional = false;
    const Names names = globalNamesOf(input.object);
    for (const std::string_view name : names.defined) defined.insert(name);
    for (const std::string_view name : strongNamesOf(names)) settled.insert(name);
    needed.insert(needed.end(), names.needed.begin(), names.needed.end());
    needed.insert(needed.end(), names.weak.begin(), names.weak.end());
  };
  for (Input& input : inputs) {
    if (!input.optional) {
      take(input);
      continue;
    }
    const Names names = globalNamesOf(input.object);
    for (const std::string_view name : names.defined) offered.try_emplace(name, &input);
    if (input.keepsRegistered)
      for (const std::string_view name : strongNamesOf(names)) overrides.try_emplace(name, &input);
  }
  for (size_t next = 0; next < needed.size();) {
    const std::string_view name = needed[next++];
    Input* member = (defined.contains(name) ? overrides : offered).lookup(name);
    if (member != nullptr && !settled.contains(name)) take(*member);
  }

  std::vector<Object> objects;
  for (Input& input : inputs)
    if (!input.optional) objects.push_back(std::move(input.object));
  return objects;
}

void checkCompatible(const std::vector<Object>& objects, const Target& target) {
  for (const Object& object : objects)
    if (const Target own = Target::ofElfFlags(object.flags); !own.runsOn(target))
      fail("mixed architectures: {} has code for {}, not {}", object.name, own.id(), target.id());
  requireSame(objects, "wave size", [](const Object& object) { return object.summary.waveSize; });
  requireSame(objects, "code object version",
              [](const Object& object) { return object.codeObjectVersion; });
  for (const Object& object : objects)
    if (object.codeObjectVersion != 5 && object.codeObjectVersion != 6)
      fail("{} has code object version {}, and fatlink links 5 and 6", object.name,
           object.codeObjectVersion);
}

}  // namespace fatlink::amdgpu
