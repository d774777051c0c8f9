#include "elf/reader.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>

#include <algorithm>
#include <cstring>

#include "support/argv.h"
#include "support/expected.h"

namespace fatlink {
namespace {

namespace elf = llvm::ELF;
using RawElf = llvm::object::ELF64LEFile;

// The file as LLVM reads it, and the start of every complaint about it.
struct ElfSource {
  RawElf raw;
  RawElf::Elf_Shdr_Range headers;
  std::string damaged;

  template <class T>
  T ok(llvm::Expected<T> value) const {
    check(value.takeError(), damaged);
    return *value;
  }

  void require(bool condition, std::string_view otherwise) const {
    if (!condition) fail("{}: {}", damaged, otherwise);
  }
};

// A cubin has sections of NVIDIA's own types that have a size and no bytes.
bool hasBytes(uint32_t type, uint16_t machine) {
  return type != elf::SHT_NOBITS && type != elf::SHT_NULL &&
         (machine != elf::EM_CUDA || type < elf::SHT_LOPROC);
}

void readSymbols(const ElfSource& source, const RawElf::Elf_Shdr& table, ElfFile& file) {
  source.require(file.symbols.empty(), "it has two symbol tables");
  const llvm::StringRef names = source.ok(source.raw.getStringTableForSymtab(table));
  llvm::ArrayRef<RawElf::Elf_Word> wideIndices;
  for (const auto& header : source.headers)
    if (header.sh_type == elf::SHT_SYMTAB_SHNDX)
      wideIndices = source.ok(source.raw.getSHNDXTable(header));
  const auto entries = source.ok(source.raw.symbols(&table));
  for (const auto& entry : entries) {
    Symbol symbol{.name = source.ok(entry.getName(names)),
                  .section = source.ok(source.raw.getSectionIndex(entry, entries, wideIndices)),
                  .value = entry.st_value,
                  .size = entry.st_size,
                  .isLocal = entry.getBinding() == elf::STB_LOCAL,
                  // Common symbols, and GCC's inline variables, may repeat as weak ones may.
                  .isWeak = entry.getBinding() == elf::STB_WEAK || entry.isCommon() ||
                            entry.getBinding() == elf::STB_GNU_UNIQUE,
                  .isHidden = entry.getVisibility() == elf::STV_HIDDEN,
                  .isFunction = entry.getType() == elf::STT_FUNC,
                  .type = entry.getType(),
                  .other = entry.st_other};
    source.require(symbol.section < file.sections.size(), "a symbol is in no section");
    symbol.value -= source.headers[symbol.section].sh_addr;
    const bool isLds = file.machine == elf::EM_AMDGPU && entry.st_shndx == elf::SHN_AMDGPU_LDS;
    symbol.place = symbol.section != 0   ? Symbol::Place::Section
                   : entry.isUndefined() ? Symbol::Place::Undefined
                   : isLds               ? Symbol::Place::Lds
                                         : Symbol::Place::Absolute;
    file.symbols.push_back(symbol);
  }
}

void readRelocations(const ElfSource& source, const RawElf::Elf_Shdr& table, ElfFile& file) {
  source.require(table.sh_info < file.sections.size(), "relocations are for no section");
  std::vector<Relocation>& relocations = file.sections[table.sh_info].relocations;
  const auto add = [&](const auto& entry, int64_t addend) {
    source.require(entry.getSymbol(false) < file.symbols.size(), "a relocation has no symbol");
    relocations.push_back({entry.r_offset, entry.getSymbol(false), entry.getType(false), addend});
  };
  if (table.sh_type == elf::SHT_REL)
    for (const auto& entry : source.ok(source.raw.rels(table))) add(entry, 0);
  else
    for (const auto& entry : source.ok(source.raw.relas(table))) add(entry, entry.r_addend);
  std::ranges::stable_sort(relocations, {}, &Relocation::offset);
}

void readGroup(const ElfSource& source, const RawElf::Elf_Shdr& group, ElfFile& file) {
  const auto words = source.ok(source.raw.getSectionContentsAsArray<RawElf::Elf_Word>(group));
  source.require(!words.empty() && group.sh_info < file.symbols.size(), "a group has no name");
  if ((words.front() & elf::GRP_COMDAT) == 0) return;
  for (const uint32_t member : words.drop_front()) {
    source.require(member < file.sections.size(), "a group's member is no section");
    file.sections[member].group = file.symbols[group.sh_info].name;
  }
}

std::vector<std::string_view> globalNames(const std::vector<Symbol>& symbols, bool defined) {
  std::vector<std::string_view> names;
  for (const Symbol& symbol : symbols)
    if (!symbol.isLocal && symbol.isDefined() == defined) names.push_back(symbol.name);
  return names;
}

// Each place in the file that holds an offset into the string table with this index.
std::vector<uint64_t> namesIn(const RawElf& raw, RawElf::Elf_Shdr_Range headers, size_t table) {
  std::vector<uint64_t> places;
  for (size_t i = 0; i < headers.size(); ++i) {
    const uint32_t sectionNames = raw.getHeader().e_shstrndx == elf::SHN_XINDEX
                                      ? uint32_t{headers.front().sh_link}
                                      : uint32_t{raw.getHeader().e_shstrndx};
    if (table == sectionNames) places.push_back(raw.getHeader().e_shoff + (i * sizeof headers[i]));
    if (headers[i].sh_type != elf::SHT_SYMTAB || headers[i].sh_link != table) continue;
    for (uint64_t at = 0; at < headers[i].sh_size; at += sizeof(elf::Elf64_Sym))
      places.push_back(headers[i].sh_offset + at);
  }
  return places;
}

}  // namespace

bool isWritable(const Section& section) {
  return (section.flags & elf::SHF_WRITE) != 0 && !section.name.starts_with(".data.rel.ro");
}

ElfHeader elfHeaderOf(std::string_view bytes) {
  elf::Elf64_Ehdr header;
  if (bytes.size() < sizeof header || !bytes.starts_with("\177ELF\2\1")) return {};
  std::memcpy(&header, bytes.data(), sizeof header);
  return {header.e_type, header.e_machine, header.e_flags, header.e_ident[elf::EI_ABIVERSION]};
}

const Section* ElfFile::findSection(std::string_view sectionName) const {
  const auto found = std::ranges::find(sections, sectionName, &Section::name);
  return found == sections.end() ? nullptr : &*found;
}

std::vector<std::string_view> ElfFile::defined() const { return globalNames(symbols, true); }
std::vector<std::string_view> ElfFile::undefined() const { return globalNames(symbols, false); }

ElfFile readElf(const std::string& name, const Bytes& bytes, ElfDepth depth) {
  const std::string damaged = name + ": damaged object";
  const RawElf raw = unwrap(RawElf::create(bytes), damaged);
  const ElfSource source{raw, unwrap(raw.sections(), damaged), damaged};
  ElfFile file{elfHeaderOf(bytes), name, bytes};
  for (const auto& header : source.headers) {
    const llvm::StringRef sectionName = source.ok(raw.getSectionName(header));
    file.sections.push_back({.name = sectionName,
                             .type = header.sh_type,
                             .flags = header.sh_flags,
                             .address = header.sh_addr,
                             .size = header.sh_size});
    const bool isCubinData =
        depth == ElfDepth::Everything &&
        (sectionName.starts_with(".nv.constant") || sectionName == ".nv.global.init");
    if (hasBytes(header.sh_type, file.machine) || isCubinData)
      file.sections.back().bytes = llvm::toStringRef(source.ok(raw.getSectionContents(header)));
  }
  if (depth == ElfDepth::Sections) return file;
  for (const auto& header : source.headers)
    if (header.sh_type == elf::SHT_SYMTAB) readSymbols(source, header, file);
  for (const auto& header : source.headers)
    if (header.sh_type == elf::SHT_DYNSYM && file.symbols.empty())
      readSymbols(source, header, file);
  const bool everything = depth == ElfDepth::Everything;
  if (depth == ElfDepth::Symbols ||
      (file.type != elf::ET_REL && (!everything || file.machine != elf::EM_CUDA)))
    return file;
  for (const auto& header : source.headers) {
    if (header.sh_type == elf::SHT_RELA || (everything && header.sh_type == elf::SHT_REL))
      readRelocations(source, header, file);
    if (header.sh_type == elf::SHT_GROUP) readGroup(source, header, file);
  }
  return file;
}

void moveSectionToEnd(std::string& object, size_t index, uint64_t size) {
  elf::Elf64_Ehdr file;
  std::memcpy(&file, object.data(), sizeof file);
  elf::Elf64_Shdr header;
  char* const place = object.data() + file.e_shoff + (index * sizeof header);
  std::memcpy(&header, place, sizeof header);
  header.sh_offset = llvm::alignTo(object.size(), std::max<uint64_t>(1, header.sh_addralign));
  header.sh_size = size;
  std::memcpy(place, &header, sizeof header);
  object.resize(header.sh_offset);
}

// Names of another length are added to their table, which moves to the end of the file.
bool renameInElf(std::string& object, const std::string& name, std::string_view from,
                 std::string_view to) {
  const std::string original = object;
  const ElfFile file = readElf(name, {original, nullptr});
  const RawElf raw = unwrap(RawElf::create(original), name);
  for (size_t index = 0; index < file.sections.size(); ++index) {
    const std::string_view table = file.sections[index].bytes;
    if (file.sections[index].type != elf::SHT_STRTAB || table.find(from) == std::string::npos)
      continue;
    const size_t start = table.data() - original.data();
    if (from.size() == to.size()) {
      object.replace(start, table.size(), replaceAll(table, from, to));
      continue;
    }
    std::string names = replaceAll(table, from, std::string(from.size(), '_'));
    object.replace(start, table.size(), table.size(), '\0');
    for (const uint64_t place : namesIn(raw, unwrap(raw.sections(), name), index)) {
      const llvm::StringRef old =
          llvm::StringRef(table).substr(llvm::support::endian::read32le(&original[place]));
      if (!old.split('\0').first.contains(from)) continue;
      llvm::support::endian::write32le(&object[place], names.size());
      names += replaceAll(old.split('\0').first, from, to) + '\0';
    }
    moveSectionToEnd(object, index, names.size());
    object += names;
  }
  return object.find(from) == std::string::npos;
}

}  // namespace fatlink
