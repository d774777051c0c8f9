// Writes a 64-bit little-endian relocatable object, of any size and with any number of sections.
#pragma once

#include <llvm/BinaryFormat/ELF.h>

#include "elf/reader.h"

namespace fatlink {

struct ElfSection {
  std::string name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t alignment = 1;
  std::string_view bytes;
  uint64_t zeros = 0;  // The size of a section that has no bytes in the file.
  uint64_t entrySize = 0;
  std::string group;  // The name of its COMDAT group, if it is in one.
  std::vector<Relocation> relocations;
};

struct ElfSymbol {
  std::string name;
  llvm::ELF::Elf64_Sym entry{};
  uint32_t section = 0;  // If 0, the entry says where the symbol is.
};

// Sections and symbols are numbered from 1, as in the file. The writer adds the tables.
struct ElfObject {
  uint16_t machine = 0;
  uint8_t osAbi = 0;
  uint8_t abiVersion = 0;
  uint32_t flags = 0;
  std::vector<ElfSection> sections;
  std::vector<ElfSymbol> symbols;

  // Adds a global data symbol with hidden visibility, which covers one whole section.
  void define(std::string name, uint32_t section, bool weak = false);
};

// EM_X86_64 or EM_AARCH64, whichever fatlink itself runs on.
uint16_t ownMachine();

// A host object whose first section holds the fat binary, under the name that the vendor's tools
// look for. One so large that it could push the program's code and data out of each other's reach
// goes among the large data instead.
ElfObject hostObjectHolding(std::string_view fatBinary, std::string sectionName, uint64_t alignment,
                            uint16_t machine = ownMachine());

void writeElfObject(const std::string& path, const ElfObject& object);

}  // namespace fatlink
