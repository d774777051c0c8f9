#include "support/elf_writer.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/MathExtras.h>

#include "support/files.h"

namespace fatlink {
namespace {
namespace elf = llvm::ELF;

template <class T>
std::string_view rawBytes(const T* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

uint32_t addName(std::string& table, const std::string& name) {
  const auto offset = static_cast<uint32_t>(table.size());
  table += name + '\0';
  return offset;
}

std::vector<elf::Elf64_Sym> symbolTable(const ElfObject& object, std::string& names) {
  std::vector<elf::Elf64_Sym> table(1);
  for (const ElfSymbol& symbol : object.symbols) {
    table.push_back({.st_name = addName(names, symbol.name),
                     .st_other = elf::STV_HIDDEN,
                     .st_shndx = static_cast<uint16_t>(symbol.section + 1),
                     .st_size = object.sections[symbol.section].bytes.size()});
    table.back().setBindingAndType(symbol.weak ? elf::STB_WEAK : elf::STB_GLOBAL, elf::STT_OBJECT);
  }
  return table;
}

// The section headers follow directly, and the last of them is the string table's.
elf::Elf64_Ehdr fileHeader(const ElfObject& object, size_t sectionCount) {
  return {.e_ident = {0x7f, 'E', 'L', 'F', elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT,
                      object.osAbi, object.abiVersion},
          .e_type = elf::ET_REL,
          .e_machine = object.machine,
          .e_version = elf::EV_CURRENT,
          .e_shoff = sizeof(elf::Elf64_Ehdr),
          .e_flags = object.flags,
          .e_ehsize = sizeof(elf::Elf64_Ehdr),
          .e_shentsize = sizeof(elf::Elf64_Shdr),
          .e_shnum = static_cast<uint16_t>(sectionCount),
          .e_shstrndx = static_cast<uint16_t>(sectionCount - 1)};
}

}  // namespace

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
  std::string names(1, '\0');
  const std::vector<elf::Elf64_Sym> symbols = symbolTable(object, names);
  std::vector<ElfSection> sections = object.sections;
  sections.push_back({".symtab", elf::SHT_SYMTAB, 0, 8, rawBytes(symbols.data(), symbols.size())});
  sections.push_back({".strtab", elf::SHT_STRTAB});

  std::vector<elf::Elf64_Shdr> headers(sections.size() + 1);
  for (size_t i = 0; i < sections.size(); ++i)
    headers[i + 1].sh_name = addName(names, sections[i].name);
  sections.back().bytes = names;
  elf::Elf64_Shdr& symbolHeader = headers[headers.size() - 2];
  symbolHeader.sh_link = headers.size() - 1;
  symbolHeader.sh_info = 1;
  symbolHeader.sh_entsize = sizeof(elf::Elf64_Sym);

  const elf::Elf64_Ehdr header = fileHeader(object, headers.size());
  std::vector<std::string_view> pieces{rawBytes(&header, 1),
                                       rawBytes(headers.data(), headers.size())};
  uint64_t offset = pieces[0].size() + pieces[1].size();
  for (size_t i = 0; i < sections.size(); ++i) {
    const std::string_view bytes = sections[i].bytes;
    elf::Elf64_Shdr& entry = headers[i + 1];
    entry.sh_type = sections[i].type;
    entry.sh_flags = sections[i].flags;
    entry.sh_offset = offset;
    entry.sh_size = bytes.size();
    entry.sh_addralign = sections[i].alignment;
    pieces.push_back(bytes);
    pieces.emplace_back("\0\0\0\0\0\0\0", llvm::alignTo(bytes.size(), 8) - bytes.size());
    offset += llvm::alignTo(bytes.size(), 8);
  }
  writePieces(path, pieces);
}

}  // namespace fatlink
