#include "amdgpu/link/partitions.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

#include <algorithm>
#include <map>
#include <set>

#include "support/json.h"

namespace fatlink::amdgpu {
namespace {

using IrKind = IrSymbol::Kind;
using IrLinkage = IrSymbol::Linkage;

// An input's place in the link, and a symbol's in its module.
using IrId = std::pair<uint32_t, uint32_t>;

struct PartitionContents {
  std::set<IrId> defined;
  std::set<IrId> declared;
  uint64_t instructions = 0;
  bool callsPointers = false;
};

class PartitionPlanner {
 public:
  explicit PartitionPlanner(const std::vector<Participant>& inputs)
      : inputs_(inputs), odrFunctions_(inputs.size()), partitions_(inputs.size() + 1) {}

  std::vector<Partition> plan() {
    for (uint32_t input = 0; input < inputs_.size(); ++input) addDefinitions(input);
    for (uint32_t input = 0; input < inputs_.size(); ++input) ownRoots(input);
    takeOwned();
    for (uint32_t partition = 0; partition < inputs_.size(); ++partition)
      takePossibleCallees(partition);
    takeOwned();
    nameLocals();
    passOnWaves();
    for (const PartitionContents& partition : partitions_) addCallers(partition, callers_);

    std::vector<Partition> partitions;
    for (uint32_t partition = 0; partition < partitions_.size(); ++partition)
      if (!partitions_[partition].defined.empty()) partitions.push_back(describe(partition));
    return partitions;
  }

 private:
  struct Definition {
    IrId id;
    bool isStrong = false;
  };

  const IrSymbol& at(IrId id) const { return inputs_[id.first].bitcode->symbols[id.second]; }
  uint32_t dataPartition() const { return inputs_.size(); }
  uint32_t ownerOf(IrId id) const { return at(id).isCode() ? id.first : dataPartition(); }

  // The link reports a symbol that two native objects define.
  void define(std::string_view name, Definition definition) {
    const auto [entry, isNew] = definitions_.try_emplace(name, definition);
    if (isNew || !definition.isStrong) return;
    const Participant& first = inputs_[entry->second.id.first];
    const Participant& second = inputs_[definition.id.first];
    if (!entry->second.isStrong)
      entry->second = definition;
    else if (first.bitcode != nullptr || second.bitcode != nullptr)
      fail("duplicate symbol: {}\n  defined in {}\n  defined in {}", demangle(name),
           first.object->name, second.object->name);
  }

  void addDefinitions(uint32_t input) {
    if (const Bitcode* bitcode = inputs_[input].bitcode) {
      for (uint32_t index = 0; index < bitcode->symbols.size(); ++index) {
        const IrSymbol& symbol = bitcode->symbols[index];
        if (symbol.linkage <= IrLinkage::Local) continue;
        define(symbol.name, {{input, index}, symbol.linkage == IrLinkage::Strong});
        if (symbol.linkage == IrLinkage::Odr && symbol.isCode())
          odrFunctions_[input][symbol.name] = index;
      }
      return;
    }
    for (const Symbol& symbol : inputs_[input].object->symbols) {
      if (symbol.isLocal) continue;
      nativeNames_.insert(symbol.name);
      if (symbol.isDefined()) define(symbol.name, {{input, 0}, !symbol.isWeak});
    }
    for (const LdsFacts& variable : inputs_[input].object->summary.lds) {
      if (variable.linkage == LdsLinkage::Local) continue;
      nativeNames_.insert(variable.name);
      if (variable.linkage != LdsLinkage::Declared)
        define(variable.name, {{input, 0}, variable.linkage == LdsLinkage::Strong});
    }
  }

  // The definition that the program uses, if it is in bitcode.
  std::optional<IrId> resolve(IrId reference) const {
    if (at(reference).linkage == IrLinkage::Local) return reference;
    const auto found = definitions_.find(at(reference).name);
    if (found == definitions_.end() || inputs_[found->second.id.first].bitcode == nullptr)
      return std::nullopt;
    return found->second.id;
  }

  // All definitions of an inline function are alike. With its own module's, a partition does not
  // change whenever the first module of the link does.
  std::optional<IrId> resolveCallee(uint32_t partition, IrId reference) const {
    const IrSymbol& symbol = at(reference);
    if (partition != dataPartition() && symbol.linkage != IrLinkage::Local)
      if (const auto own = odrFunctions_[partition].find(symbol.name);
          own != odrFunctions_[partition].end() && !definitions_.lookup(symbol.name).isStrong)
        return {{partition, own->second}};
    return resolve(reference);
  }

  void own(IrId id) {
    if (!owned_.insert(id).second) return;
    pending_.push_back(id);
    if (at(id).kind == IrKind::Alias || (at(id).kind == IrKind::Kernel && at(id).signature.empty()))
      own({id.first, at(id).addresses.front()});
  }

  void ownRoots(uint32_t input) {
    if (inputs_[input].bitcode == nullptr) return;
    for (uint32_t index = 0; index < inputs_[input].bitcode->symbols.size(); ++index) {
      const IrId id{input, index};
      const IrSymbol& symbol = at(id);
      const bool isNamed = symbol.linkage != IrLinkage::Local && nativeNames_.contains(symbol.name);
      if (symbol.isDefined() &&
          (symbol.kind == IrKind::Kernel || symbol.exported || symbol.used || isNamed))
        if (const std::optional<IrId> definition = resolve(id)) own(*definition);
    }
  }

  void takeOwned() {
    while (!pending_.empty()) {
      const IrId id = pending_.back();
      pending_.pop_back();
      take(ownerOf(id), partitions_[ownerOf(id)], id);
    }
  }

  // Adds a definition to a partition, with what the optimiser can use of all that it refers to.
  void take(uint32_t partition, PartitionContents& contents, IrId root) {
    for (std::vector<IrId> next{root}; !next.empty();) {
      const IrId id = next.back();
      next.pop_back();
      if (!contents.defined.insert(id).second) continue;
      const IrSymbol& symbol = at(id);
      contents.instructions += symbol.instructions;
      contents.callsPointers |= !symbol.indirectCalls.empty();
      for (const uint32_t index : symbol.called())
        if (const auto callee = resolveCallee(partition, {id.first, index}))
          next.push_back(*callee);
      if (symbol.kind == IrKind::Alias) continue;
      for (const uint32_t index : symbol.addresses) {
        const std::optional<IrId> target = resolve({id.first, index});
        if (!target) continue;
        const IrKind kind = at(*target).kind;
        if (kind != IrKind::Literal && kind != IrKind::Lds) own(*target);
        const bool copied = kind >= IrKind::Lds && kind != IrKind::Variable;
        if (copied)
          next.push_back(*target);
        else
          contents.declared.insert(*target);
      }
    }
  }

  // With their bodies, the optimiser may turn a call through a pointer into one by name. A table of
  // many functions is not worth that.
  void takePossibleCallees(uint32_t partition) {
    constexpr uint64_t kMostInstructions = 20'000;
    if (!partitions_[partition].callsPointers) return;
    PartitionContents larger = partitions_[partition];
    for (const IrId& id : partitions_[partition].declared) {
      if (at(id).kind != IrKind::Function) continue;
      take(partition, larger, *resolveCallee(partition, id));
      if (larger.instructions > partitions_[partition].instructions + kMostInstructions) return;
    }
    partitions_[partition] = std::move(larger);
  }

  // A local symbol that several partitions may refer to keeps its name unless another has it.
  void nameLocals() {
    std::set<IrId> shared = owned_;
    for (const PartitionContents& partition : partitions_)
      for (const IrId& id : partition.defined)
        if (at(id).kind == IrKind::Lds) shared.insert(id);
    llvm::StringMap<unsigned> uses;
    for (const IrId& id : shared) {
      const std::string& name = at(id).name;
      if (at(id).linkage != IrLinkage::Local) continue;
      const unsigned earlier = uses[name]++;
      const bool isFree =
          earlier == 0 && !definitions_.contains(name) && !nativeNames_.contains(name);
      suffixes_[id] = isFree ? "" : format(".local.{}", earlier);
    }
  }

  // The plugin holds a kernel's copies to its minimum of waves. A function that is reached through
  // a pointer is in another piece, and must be told.
  void passOnWaves() {
    std::multimap<std::string_view, IrId> bySignature;
    std::map<uint64_t, std::vector<IrId>> kernels;
    for (const IrId& id : owned_) {
      if (at(id).kind == IrKind::Function) bySignature.emplace(at(id).signature, id);
      if (at(id).kind == IrKind::Kernel && at(id).minimumWaves > 1)
        kernels[at(id).minimumWaves].push_back(id);
    }
    for (auto& [waves, next] : kernels) {
      for (std::set<IrId> seen; !next.empty();) {
        const IrId id = next.back();
        next.pop_back();
        if (!seen.insert(id).second) continue;
        for (const uint32_t index : at(id).called())
          if (const auto callee = resolve({id.first, index})) next.push_back(*callee);
        for (const std::string& signature : at(id).indirectCalls) {
          for (auto [entry, end] = bySignature.equal_range(signature); entry != end; ++entry) {
            waves_[entry->second] = waves;
            next.push_back(entry->second);
          }
        }
      }
    }
  }

  IrId canonical(IrId id) const { return resolve(id).value_or(id); }

  void addCallers(const PartitionContents& partition,
                  std::map<IrId, std::set<IrId>>& callers) const {
    for (const IrId& id : partition.defined)
      for (const uint32_t index : at(id).called())
        callers[canonical({id.first, index})].insert(canonical(id));
  }

  Partition describe(uint32_t place) {
    const PartitionContents& contents = partitions_[place];
    Partition partition{.isData = place == dataPartition(), .instructions = contents.instructions};
    std::map<IrId, std::set<IrId>> callersHere;
    addCallers(contents, callersHere);
    std::map<uint32_t, llvm::json::Array> imports;
    Strings owners;
    for (const IrId& id : contents.defined) {
      const bool isOwn = owned_.contains(id) && ownerOf(id) == place;
      llvm::json::Object record{{"name", at(id).name}, {"role", isOwn ? "own" : "copy"}};
      if (suffixes_.contains(id)) record["suffix"] = suffixes_[id];
      if (isOwn && waves_.contains(id)) record["waves"] = waves_[id];
      const IrId original = canonical(id);
      if (!isOwn && (owned_.contains(original) || callersHere[original] != callers_[original]))
        record["other_callers"] = true;
      imports[id.first].push_back(std::move(record));
      partition.kernels += isOwn && at(id).kind == IrKind::Kernel ? 1 : 0;
      const std::string& owner = inputs_[id.first].object->name;
      if (isOwn && !at(id).name.starts_with("__") && !contains(owners, owner) && owners.size() < 2)
        owners.push_back(owner);
    }
    for (const IrId& id : contents.declared)
      if (suffixes_.contains(id) && !contents.defined.contains(id))
        imports[id.first].push_back(llvm::json::Object{
            {"name", at(id).name}, {"role", "declare"}, {"suffix", suffixes_[id]}});
    for (auto& [input, records] : imports)
      partition.imports.emplace_back(inputs_[input].bitcode, std::move(records));
    partition.name = !partition.isData    ? inputs_[place].object->name
                     : owners.size() == 1 ? owners.front()
                                          : "the variables of the bitcode";
    return partition;
  }

  const std::vector<Participant>& inputs_;
  llvm::StringMap<Definition> definitions_;
  llvm::StringSet<> nativeNames_;
  std::vector<llvm::StringMap<uint32_t>> odrFunctions_;
  std::set<IrId> owned_;
  std::vector<IrId> pending_;
  std::vector<PartitionContents> partitions_;  // One for each input, then the variables'.
  std::map<IrId, std::string> suffixes_;
  std::map<IrId, uint64_t> waves_;
  std::map<IrId, std::set<IrId>> callers_;
};

}  // namespace

std::vector<IrSymbol> parseIrSymbols(const std::string& description) {
  const Strings kinds = split("kernel function alias lds literal constant variable", " ");
  const Strings linkages = split("declared optional local weak odr strong", " ");
  const llvm::json::Value parsed = parseJson(description, "the symbols of bitcode");
  std::vector<IrSymbol> symbols;
  for (const llvm::json::Value& record : *parsed.getAsObject()->getArray("symbols")) {
    IrSymbol& symbol = symbols.emplace_back();
    std::string kind;
    std::string linkage;
    llvm::json::Path::Root root;
    llvm::json::ObjectMapper fields(record, root);
    if (!(fields.map("name", symbol.name) && fields.map("kind", kind) &&
          fields.map("linkage", linkage) && fields.map("exported", symbol.exported) &&
          fields.map("used", symbol.used) && fields.map("size", symbol.instructions) &&
          fields.map("callees", symbol.callees) && fields.map("addresses", symbol.addresses) &&
          fields.mapOptional("signature", symbol.signature) &&
          fields.mapOptional("indirect_calls", symbol.indirectCalls) &&
          fields.mapOptional("waves", symbol.minimumWaves)))
      check(root.getError(), "the symbols of bitcode");
    symbol.kind = static_cast<IrKind>(std::ranges::find(kinds, kind) - kinds.begin());
    symbol.linkage =
        static_cast<IrLinkage>(std::ranges::find(linkages, linkage) - linkages.begin());
  }
  return symbols;
}

std::vector<Partition> planPartitions(const std::vector<Participant>& inputs) {
  return PartitionPlanner(inputs).plan();
}

}  // namespace fatlink::amdgpu
