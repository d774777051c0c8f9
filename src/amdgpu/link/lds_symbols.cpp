#include "amdgpu/link/lds_symbols.h"

#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

struct Mention {
  const std::string* file;
  const LdsFacts* facts;
};

// An array without a bound takes the size of its definition, unless a closed kernel has already
// been given it as dynamic LDS.
bool statesSize(const LdsFacts& facts) { return facts.size != 0 || facts.laidOutByCompiler; }

std::string sizeIn(const Mention& mention) {
  if (mention.facts->size == 0) return "dynamic in " + *mention.file;
  return format("{} bytes in {}", mention.facts->size, *mention.file);
}

LdsSymbol mergeMentions(const std::vector<Mention>& mentions) {
  LdsSymbol variable{mentions.front().facts->name};
  const Mention* sized = nullptr;
  const Mention* strong = nullptr;
  for (const Mention& mention : mentions) {
    const LdsFacts& facts = *mention.facts;
    if (statesSize(facts) && sized != nullptr && sized->facts->size != facts.size)
      fail("the LDS variable {} has two sizes\n  {}\n  {}", demangle(facts.name), sizeIn(*sized),
           sizeIn(mention));
    if (facts.linkage == LdsLinkage::Strong && strong != nullptr)
      fail("duplicate symbol: {}\n  defined in {}\n  defined in {}", demangle(facts.name),
           *strong->file, *mention.file);
    if (statesSize(facts)) sized = &mention;
    if (facts.linkage == LdsLinkage::Strong) strong = &mention;
    variable.size = std::max(variable.size, facts.size);
    variable.alignment = std::max(variable.alignment, facts.alignment);
    variable.isDefined |= facts.linkage != LdsLinkage::Declared;
  }
  variable.isDefined |= variable.size == 0;
  return variable;
}

}  // namespace

LdsSymbols::LdsSymbols(const Program& program) {
  std::vector<std::vector<Mention>> variables;
  llvm::StringMap<size_t> globals;
  for (uint32_t index = 0; index < program.objects().size(); ++index) {
    const Object& object = program.objects()[index];
    for (const LdsFacts& facts : object.summary.lds) {
      size_t place = variables.size();
      if (facts.linkage != LdsLinkage::Local)
        place = globals.try_emplace(facts.name, place).first->second;
      if (place == variables.size()) variables.emplace_back();
      variables[place].push_back({&object.name, &facts});
      if (facts.symbol) references_[{index, *facts.symbol}] = place;
    }
  }
  for (const std::vector<Mention>& mentions : variables)
    variables_.push_back(mergeMentions(mentions));
}

const LdsSymbol* LdsSymbols::find(SymbolId reference) const {
  const auto found = references_.find(reference);
  return found == references_.end() ? nullptr : &variables_[found->second];
}

}  // namespace fatlink::amdgpu
