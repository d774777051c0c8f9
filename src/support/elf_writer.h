// Writes a 64-bit little-endian relocatable object that holds only data, of any size.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fatlink {

struct ElfSection {
  std::string name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t alignment = 1;
  std::string_view bytes;
};

// A global data symbol with hidden visibility, which covers one whole section.
struct ElfSymbol {
  std::string name;
  size_t section = 0;  // Index into ElfObject::sections.
  bool weak = false;
};

struct ElfObject {
  uint16_t machine = 0;
  uint8_t osAbi = 0;
  uint8_t abiVersion = 0;
  uint32_t flags = 0;
  std::vector<ElfSection> sections;
  std::vector<ElfSymbol> symbols;
};

// EM_X86_64 or EM_AARCH64, whichever fatlink itself runs on.
uint16_t ownMachine();

// A host object whose section 0 holds the fat binary, under the name that the
// vendor's tools look for. One so large that it could push the program's code and data out of each
// other's reach goes among the large data instead.
ElfObject hostObjectHolding(std::string_view fatBinary, std::string sectionName, uint64_t alignment,
                            uint16_t machine = ownMachine());

void writeElfObject(const std::string& path, const ElfObject& object);

}  // namespace fatlink
