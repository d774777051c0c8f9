#include "elf/writer.h"

#include <llvm/ADT/StringMap.h>

#include <deque>
#include <map>

#include "support/files.h"

namespace fatlink {
namespace {

namespace elf = llvm::ELF;

template <class T>
void appendEntry(std::string& table, const T& entry) {
  table.append(reinterpret_cast<const char*>(&entry), sizeof entry);
}

class ElfWriter {
 public:
  explicit ElfWriter(const ElfObject& object) : object_(object) {
    for (const ElfSection& section : object.sections)
      add(section.name,
          {.sh_type = section.type,
           .sh_flags = section.flags,
           .sh_size = section.zeros,
           .sh_addralign = section.alignment,
           .sh_entsize = section.entrySize},
          section.bytes);
    addSymbols();
    addRelocationsAndGroups();
    headers_[symbolTable_].sh_link = headers_.size();
    add(".strtab", {.sh_type = elf::SHT_STRTAB, .sh_addralign = 1}, "");
    contents_.back() = names_;
  }

  // The gABI keeps a count or an index that does not fit 16 bits in the first section header.
  void write(const std::string& path) {
    elf::Elf64_Ehdr file{.e_ident = {0x7f, 'E', 'L', 'F', elf::ELFCLASS64, elf::ELFDATA2LSB,
                                     elf::EV_CURRENT, object_.osAbi, object_.abiVersion},
                         .e_type = elf::ET_REL,
                         .e_machine = object_.machine,
                         .e_version = elf::EV_CURRENT,
                         .e_shoff = sizeof file,
                         .e_flags = object_.flags,
                         .e_ehsize = sizeof file,
                         .e_shentsize = sizeof(elf::Elf64_Shdr)};
    const uint32_t last = headers_.size() - 1;
    const bool wide = headers_.size() >= elf::SHN_LORESERVE;
    file.e_shnum = wide ? 0 : headers_.size();
    file.e_shstrndx = wide ? uint32_t{elf::SHN_XINDEX} : last;
    if (wide) headers_.front() = {.sh_size = headers_.size(), .sh_link = last};
    std::vector<std::string_view> pieces{{reinterpret_cast<const char*>(&file), sizeof file}};
    for (size_t i = 1; i < headers_.size(); ++i) {
      const size_t size = contents_[i].size();
      headers_[i].sh_offset = file.e_shoff;
      if (headers_[i].sh_type != elf::SHT_NOBITS) headers_[i].sh_size = size;
      pieces.insert(pieces.end(), {contents_[i], {"\0\0\0\0\0\0\0", -size % 8}});
      file.e_shoff += size + (-size % 8);
    }
    pieces.emplace_back(reinterpret_cast<const char*>(headers_.data()),
                        headers_.size() * sizeof(elf::Elf64_Shdr));
    writePieces(path, pieces);
  }

 private:
  uint32_t addName(std::string_view name) {
    if (name.empty()) return 0;
    names_.append(name).push_back('\0');
    return names_.size() - name.size() - 1;
  }

  void add(std::string_view name, elf::Elf64_Shdr header, std::string_view bytes) {
    header.sh_name = addName(name);
    headers_.push_back(header);
    contents_.push_back(bytes);
  }

  void addTable(std::string_view name, elf::Elf64_Shdr header, std::string bytes) {
    header.sh_link = symbolTable_;
    header.sh_addralign = std::min<uint64_t>(header.sh_entsize, 8);
    add(name, header, tables_.emplace_back(std::move(bytes)));
  }

  // The local symbols come first. A group is named by a symbol, which is added if none exists.
  void addSymbols() {
    std::vector<ElfSymbol> symbols = object_.symbols;
    symbols.insert(symbols.begin(), ElfSymbol());
    for (size_t i = 0; i < symbols.size(); ++i)
      if (symbols[i].entry.getBinding() != elf::STB_LOCAL) signatures_[symbols[i].name] = i;
    for (const ElfSection& section : object_.sections)
      if (!section.group.empty() && signatures_.try_emplace(section.group, symbols.size()).second)
        symbols.push_back({section.group, {.st_shndx = elf::SHN_ABS}});
    elf::Elf64_Shdr header{.sh_type = elf::SHT_SYMTAB, .sh_entsize = sizeof(elf::Elf64_Sym)};
    std::string table;
    std::string wideIndices;
    places_.resize(symbols.size());
    for (const bool local : {true, false}) {
      header.sh_info = table.size() / header.sh_entsize;
      for (size_t i = 0; i < symbols.size(); ++i) {
        auto& [name, entry, section] = symbols[i];
        if ((entry.getBinding() == elf::STB_LOCAL) != local) continue;
        places_[i] = table.size() / header.sh_entsize;
        entry.st_name = addName(name);
        const bool wide = section >= elf::SHN_LORESERVE;
        if (section != 0) entry.st_shndx = wide ? uint32_t{elf::SHN_XINDEX} : section;
        appendEntry(table, entry);
        appendEntry(wideIndices, wide ? section : 0);
      }
    }
    addTable(".symtab", header, std::move(table));
    if (symbolTable_ >= elf::SHN_LORESERVE)
      addTable(".symtab_shndx", {.sh_type = elf::SHT_SYMTAB_SHNDX, .sh_entsize = 4}, wideIndices);
  }

  void addRelocationsAndGroups() {
    std::map<std::string, std::string> groups;
    for (uint32_t index = 1; index < symbolTable_; ++index) {
      const ElfSection& section = object_.sections[index - 1];
      std::string* members = section.group.empty() ? nullptr : &groups[section.group];
      if (members != nullptr) appendEntry(*members, index);
      if (section.relocations.empty()) continue;
      if (members != nullptr) appendEntry(*members, static_cast<uint32_t>(headers_.size()));
      std::string table;
      for (const Relocation& relocation : section.relocations) {
        elf::Elf64_Rela entry{.r_offset = relocation.offset, .r_addend = relocation.addend};
        entry.setSymbolAndType(places_[relocation.symbol], relocation.type);
        appendEntry(table, entry);
      }
      addTable(".rela" + section.name,
               {.sh_type = elf::SHT_RELA,
                .sh_flags = elf::SHF_INFO_LINK | (section.flags & elf::SHF_GROUP),
                .sh_info = index,
                .sh_entsize = sizeof(elf::Elf64_Rela)},
               std::move(table));
    }
    std::string kind;
    appendEntry(kind, uint32_t{elf::GRP_COMDAT});
    for (const auto& [name, members] : groups)
      addTable(".group",
               {.sh_type = elf::SHT_GROUP, .sh_info = places_[signatures_[name]], .sh_entsize = 4},
               kind + members);
  }

  const ElfObject& object_;
  uint32_t symbolTable_ = object_.sections.size() + 1;
  std::vector<elf::Elf64_Shdr> headers_{1};
  std::vector<std::string_view> contents_{1};
  std::deque<std::string> tables_;
  std::string names_ = std::string(1, '\0');
  std::vector<uint32_t> places_;  // From a symbol's number to its place in the table.
  llvm::StringMap<uint32_t> signatures_;
};

}  // namespace

void ElfObject::define(std::string name, uint32_t section, bool weak) {
  elf::Elf64_Sym entry{.st_other = elf::STV_HIDDEN, .st_size = sections[section - 1].bytes.size()};
  entry.setBindingAndType(weak ? elf::STB_WEAK : elf::STB_GLOBAL, elf::STT_OBJECT);
  symbols.push_back({std::move(name), entry, section});
}

uint16_t ownMachine() {
#if defined(__x86_64__)
  return elf::EM_X86_64;
#elif defined(__aarch64__)
  return elf::EM_AARCH64;
#endif
}

ElfObject hostObjectHolding(std::string_view fatBinary, std::string sectionName, uint64_t alignment,
                            uint16_t machine) {
  ElfSection image{std::move(sectionName), elf::SHT_PROGBITS, elf::SHF_ALLOC, alignment, fatBinary};
  constexpr size_t kLarge = size_t{512} << 20;
  if (machine == elf::EM_X86_64 && fatBinary.size() >= kLarge) {
    image.name = ".lrodata";
    image.flags |= elf::SHF_X86_64_LARGE;
  }
  return {.machine = machine, .sections = {image, {".note.GNU-stack", elf::SHT_PROGBITS}}};
}

void writeElfObject(const std::string& path, const ElfObject& object) {
  ElfWriter(object).write(path);
}

}  // namespace fatlink
