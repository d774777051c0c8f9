#include "nvidia/elf.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>

#include <cstring>

#include "support/expected.h"

namespace fatlink::nvidia {
namespace {

using ElfFile = llvm::object::ELF64LEFile;

constexpr uint8_t kKernelMark = 0x10;    // In st_other.
constexpr uint8_t kDeviceVariable = 13;  // A symbol type.

llvm::ELF::Elf64_Ehdr headerOf(std::string_view bytes) {
  llvm::ELF::Elf64_Ehdr header{};
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

void readSymbols(const ElfFile& file, const ElfFile::Elf_Shdr& table, const std::string& name,
                 ElfContents& contents) {
  const llvm::StringRef names = unwrap(file.getStringTableForSymtab(table), name);
  for (const auto& symbol : unwrap(file.symbols(&table), name)) {
    if (symbol.isDefined() &&
        ((symbol.st_other & kKernelMark) != 0 || symbol.getType() == kDeviceVariable))
      contents.hasKernelOrVariable = true;
    if (symbol.getBinding() != llvm::ELF::STB_LOCAL)
      (symbol.isDefined() ? contents.defined : contents.undefined)
          .push_back(unwrap(symbol.getName(names), name));
  }
}

}  // namespace

ElfKind elfKindOf(std::string_view bytes) {
  const llvm::ELF::Elf64_Ehdr header = headerOf(bytes);
  if (!header.checkMagic() || header.e_machine == llvm::ELF::EM_AMDGPU) return ElfKind::None;
  const bool relocatable = header.e_type == llvm::ELF::ET_REL;
  if (header.e_machine != llvm::ELF::EM_CUDA) return relocatable ? ElfKind::Host : ElfKind::None;
  return relocatable ? ElfKind::RelocatableCubin : ElfKind::LinkedCubin;
}

ElfContents readElf(std::string_view bytes, const std::string& name) {
  const ElfFile file = unwrap(ElfFile::create(bytes), name);
  ElfContents contents;
  for (const auto& section : unwrap(file.sections(), name)) {
    if (section.sh_type == llvm::ELF::SHT_SYMTAB) readSymbols(file, section, name, contents);
    if (section.sh_type == llvm::ELF::SHT_PROGBITS)
      contents.sections.emplace(unwrap(file.getSectionName(section), name),
                                llvm::toStringRef(unwrap(file.getSectionContents(section), name)));
  }
  return contents;
}

void expectBareCubin(std::string_view bytes, const std::string& name) {
  const ElfFile file = unwrap(ElfFile::create(bytes), name);
  const auto& header = file.getHeader();
  // NVIDIA's tools write the two tables last.
  const uint64_t end = std::max<uint64_t>(
      header.e_shoff + (unwrap(file.sections(), name).size() * sizeof(ElfFile::Elf_Shdr)),
      header.e_phoff + (unwrap(file.program_headers(), name).size() * sizeof(ElfFile::Elf_Phdr)));
  if (bytes.find_first_not_of('\0', end) != std::string_view::npos)
    fail("{}: damaged: its end is cut off or unreadable", name);
}

// The header has only the number, which moved up a byte in version 8. The note of the tool's
// command line has the suffix too.
std::string processorOfCubin(std::string_view bytes) {
  const llvm::ELF::Elf64_Ehdr header = headerOf(bytes);
  const unsigned shift = header.e_ident[llvm::ELF::EI_ABIVERSION] >= 8 ? 8 : 0;
  std::string number = std::to_string((header.e_flags >> shift) & 0xff);
  for (const char* suffix : {"a", "f"})
    if (bytes.find(format("-arch sm_{}{} ", number, suffix)) != std::string_view::npos)
      return number + suffix;
  return number;
}

}  // namespace fatlink::nvidia
