// Every function and variable has a section of its own, so nothing is laid out or relocated here:
// sections are kept or dropped whole. Each has an identity, and the first of an identity is kept.
// That of a section with global symbols is their names. That of any other read-only one is its
// contents, with the identities of what it refers to. The rest have none, and all stay.
#include "amdgpu/compile/merge.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/FormatVariadic.h>

#include <cstring>
#include <map>

#include "amdgpu/metadata.h"
#include "elf/writer.h"
#include "support/json.h"

namespace fatlink::amdgpu {
namespace {

namespace elf = llvm::ELF;
namespace json = llvm::json;

template <class T>
T entryAt(std::string_view table, size_t index) {
  T entry;
  std::memcpy(&entry, table.data() + index * sizeof entry, sizeof entry);
  return entry;
}

std::string textOf(json::Object record) {
  return llvm::formatv("{0}\n", json::Value(std::move(record))).str();
}

struct Merged {
  std::vector<ElfSection> sections{1};
  std::vector<ElfSymbol> symbols{1};
  llvm::StringMap<uint32_t> sectionsByIdentity;
  llvm::StringMap<uint32_t> globals;
  std::map<std::tuple<uint32_t, uint64_t, std::string_view>, uint32_t> locals;
  llvm::StringSet<> names;  // The summary refers to a function by name, so each needs its own.

  llvm::SetVector<std::string, Strings, std::set<std::string>> records;
  std::vector<json::Object> lds;
  llvm::StringMap<size_t> sharedLds;
  Metadata metadata;
  std::vector<MetadataMap> kernels;
};

class PieceReader {
 public:
  PieceReader(const Object& object, Merged& merged)
      : object_(object),
        merged_(merged),
        residents_(object.sections.size()),
        identities_(object.sections.size()),
        sections_(object.sections.size()),
        symbols_(object.symbols.size()) {
    for (const Section& section : object.sections)
      if (section.type == elf::SHT_SYMTAB) symbolTable_ = section.bytes;
    for (const Symbol& symbol : object.symbols) residents_[symbol.section].push_back(&symbol);
  }

  void add() {
    readSummary();
    std::vector<uint32_t> added;
    for (uint32_t index = 1; index < object_.sections.size(); ++index)
      if (addSection(index)) added.push_back(index);
    for (uint32_t index = 1; index < object_.symbols.size(); ++index)
      symbols_[index] = object_.symbols[index].isLocal ? addLocal(index) : addGlobal(index);
    for (const uint32_t index : added) {
      for (Relocation relocation : object_.sections[index].relocations) {
        relocation.symbol = symbols_[relocation.symbol];
        merged_.sections[sections_[index]].relocations.push_back(relocation);
      }
      for (const Symbol* symbol : residents_[index])
        if (functions_.contains(symbol->name)) addRecord(functions_[symbol->name]);
    }
    for (const json::Object& record : otherRecords_) addRecord(record);
    addMetadata();
  }

 private:
  void readSummary() {
    const Section* summary = object_.findSection(plugin::kSummarySection);
    if (summary == nullptr) fail("the compiler did not run fatlink's plugin on a piece");
    for (const std::string& line : split(summary->bytes, "\n")) {
      json::Object record = std::move(*parseJson(line, "a piece's summary").getAsObject());
      if (const auto function = record.getString("function"))
        functions_[*function] = record;
      else if (record.get("lds") != nullptr)
        addLds(std::move(record));
      else if (record.get("checksum") != nullptr)
        addRecord(std::move(record));
      else
        otherRecords_.push_back(std::move(record));
    }
  }

  // Each piece numbers the symbols of its LDS addresses from 0.
  void addLds(json::Object record) {
    const std::string symbol = record.getString("lds")->str();
    size_t place = merged_.lds.size();
    if (record.getString("linkage") != "local")
      place = merged_.sharedLds.try_emplace(*record.getString("name"), place).first->second;
    renamed_[symbol] = format("{}.{}", llvm::StringRef(symbol).rsplit('.').first.str(), place);
    record["lds"] = renamed_[symbol];
    if (place == merged_.lds.size()) return merged_.lds.push_back(std::move(record));
    json::Object& known = merged_.lds[place];
    known["laid_out"] = *known.getBoolean("laid_out") || *record.getBoolean("laid_out");
    known["align"] = std::max(*known.getInteger("align"), *record.getInteger("align"));
  }

  std::string nameOf(llvm::StringRef symbol) const {
    const auto found = renamed_.find(symbol);
    return found == renamed_.end() ? symbol.str() : found->second;
  }

  void addRecord(json::Object record) {
    for (const char* key : {"function", "taken"})
      if (const auto symbol = record.getString(key)) record[key] = nameOf(*symbol);
    if (json::Array* calls = record.getArray("calls"))
      for (json::Value& callee : *calls) callee = nameOf(*callee.getAsString());
    merged_.records.insert(textOf(std::move(record)));
  }

  void addMetadata() {
    std::ranges::copy(merged_.metadata.read(object_), std::back_inserter(merged_.kernels));
  }

  // Empty for a section without an identity: a writable local one, or one in a cycle of references.
  const std::string& identityOf(uint32_t index) {
    if (identities_[index]) return *identities_[index];
    std::string& identity = identities_[index].emplace();
    std::string globals;
    for (const Symbol* symbol : residents_[index])
      if (!symbol->isLocal) globals += format("{} ", symbol->name);
    const Section& section = object_.sections[index];
    // A section of mergeable constants holds any number of unrelated ones.
    if (!globals.empty() && (section.flags & elf::SHF_MERGE) == 0) return identity = globals;
    if ((section.flags & elf::SHF_WRITE) != 0) return identity;

    Strings parts{format("{} {} {} {}", section.name, section.flags, section.group, globals),
                  std::string(section.bytes)};
    for (const Symbol* symbol : residents_[index])
      if (functions_.contains(symbol->name)) parts.push_back(textOf(functions_[symbol->name]));
    for (const Relocation& relocation : section.relocations) {
      const Symbol& target = object_.symbols[relocation.symbol];
      const std::string place = !target.isLocal           ? nameOf(target.name)
                                : target.section == index ? "itself"
                                                          : identityOf(target.section);
      if (place.empty()) return identity;
      parts.push_back(format("{} {} {} {} {}", relocation.offset, relocation.type,
                             relocation.addend, target.isLocal ? target.value : 0, place));
    }
    return identity = hashOf(parts);
  }

  // False if it is left out, or stands for one that is already there.
  bool addSection(uint32_t index) {
    const Section& section = object_.sections[index];
    for (const uint32_t type : {elf::SHT_SYMTAB, elf::SHT_SYMTAB_SHNDX, elf::SHT_STRTAB,
                                elf::SHT_RELA, elf::SHT_GROUP, elf::SHT_LLVM_ADDRSIG})
      if (section.type == type) return false;
    if (section.name == ".note" || section.name == plugin::kSummarySection) return false;

    const std::string_view file = object_.bytes;
    const auto header =
        entryAt<elf::Elf64_Shdr>(file.substr(entryAt<elf::Elf64_Ehdr>(file, 0).e_shoff), index);
    const uint32_t next = merged_.sections.size();
    const std::string& identity = identityOf(index);
    sections_[index] = identity.empty()
                           ? next
                           : merged_.sectionsByIdentity.try_emplace(identity, next).first->second;
    if (sections_[index] == next)
      merged_.sections.push_back({std::string(section.name), section.type, section.flags, 0,
                                  section.bytes, section.size, header.sh_entsize,
                                  std::string(section.group)});
    // The optimiser may have raised the alignment of its own copy.
    uint64_t& alignment = merged_.sections[sections_[index]].alignment;
    alignment = std::max<uint64_t>(alignment, header.sh_addralign);
    return sections_[index] == next;
  }

  // Absolute local symbols are dropped. They name the source or count registers, and the summary
  // has both.
  uint32_t addLocal(uint32_t index) {
    const Symbol& symbol = object_.symbols[index];
    const uint32_t section = sections_[symbol.section];
    if (section == 0) return 0;
    const auto [entry, isNew] =
        merged_.locals.try_emplace({section, symbol.value, symbol.name}, merged_.symbols.size());
    if (isNew) {
      std::string name(symbol.name);
      for (size_t copy = 1; symbol.isFunction && !merged_.names.insert(name).second; ++copy)
        name = format("{}.{}.private", symbol.name.substr(0, symbol.name.rfind(".private")), copy);
      merged_.symbols.push_back({name, entryAt<elf::Elf64_Sym>(symbolTable_, index), section});
    }
    if (symbol.isFunction) renamed_[symbol.name] = merged_.symbols[entry->second].name;
    return entry->second;
  }

  uint32_t addGlobal(uint32_t index) {
    const Symbol& symbol = object_.symbols[index];
    const ElfSymbol mention{nameOf(symbol.name), entryAt<elf::Elf64_Sym>(symbolTable_, index),
                            sections_[symbol.section]};
    const auto [entry, isNew] = merged_.globals.try_emplace(mention.name, merged_.symbols.size());
    if (isNew)
      merged_.symbols.push_back(mention);
    else if (symbol.isDefined() && merged_.symbols[entry->second].entry.st_shndx == elf::SHN_UNDEF)
      merged_.symbols[entry->second] = mention;
    return entry->second;
  }

  const Object& object_;
  Merged& merged_;
  std::string_view symbolTable_;
  std::vector<std::vector<const Symbol*>> residents_;
  std::vector<std::optional<std::string>> identities_;
  llvm::StringMap<json::Object> functions_;
  std::vector<json::Object> otherRecords_;
  // From this object's names and indices to the merged one's.
  llvm::StringMap<std::string> renamed_;
  std::vector<uint32_t> sections_;
  std::vector<uint32_t> symbols_;
};

std::string summaryOf(Merged& merged, const std::set<std::string>& promoted) {
  std::string summary = join({merged.records.begin(), merged.records.end()}, "");
  for (json::Object& record : merged.lds) {
    if (promoted.contains(record.getString("name")->str())) record["linkage"] = "local";
    summary += textOf(std::move(record));
  }
  return summary;
}

}  // namespace

void mergeObjects(const std::vector<Object>& objects, const std::set<std::string>& promoted,
                  const std::string& output) {
  Merged merged;
  for (const Object& object : objects)
    for (const Symbol& symbol : object.symbols)
      if (!symbol.isLocal) merged.names.insert(symbol.name);
  for (const Object& object : objects) PieceReader(object, merged).add();
  for (ElfSymbol& symbol : merged.symbols) {
    if (symbol.section == 0 || !promoted.contains(symbol.name)) continue;
    symbol.entry.setBinding(elf::STB_LOCAL);
    symbol.entry.st_other = elf::STV_DEFAULT;
  }
  const std::string summary = summaryOf(merged, promoted);
  const std::string note = merged.metadata.encode(merged.kernels);
  merged.sections.push_back(
      {plugin::kSummarySection, elf::SHT_PROGBITS, elf::SHF_EXCLUDE, 1, summary});
  merged.sections.push_back({".note", elf::SHT_NOTE, elf::SHF_ALLOC, 4, note});
  const Object& first = objects.front();
  writeElfObject(output, {elf::EM_AMDGPU,
                          elf::ELFOSABI_AMDGPU_HSA,
                          first.abiVersion,
                          first.flags,
                          {merged.sections.begin() + 1, merged.sections.end()},
                          {merged.symbols.begin() + 1, merged.symbols.end()}});
}

}  // namespace fatlink::amdgpu
