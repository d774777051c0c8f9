// A 64-bit little-endian ELF file of the host or of either vendor, checked and read into values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.h"

namespace fatlink {

struct Relocation {
  uint64_t offset = 0;
  uint32_t symbol = 0;
  uint32_t type = 0;
  int64_t addend = 0;
};

struct Section {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  std::string_view bytes;
  std::string_view group;               // Of the sections of one group name, a link keeps one set.
  std::vector<Relocation> relocations;  // By offset.
  uint64_t address = 0;
  uint64_t size = 0;  // Also if it has no bytes in the file.
};

// Whether the program may write to it, and not only the loader.
bool isWritable(const Section& section);

struct Symbol {
  enum class Place : uint8_t { Undefined, Section, Absolute, Lds };  // Lds is AMD's.

  std::string_view name;
  Place place = Place::Undefined;
  uint32_t section = 0;
  uint64_t value = 0;  // From the start of its section, if it has one.
  uint64_t size = 0;
  bool isLocal = false;
  bool isWeak = false;
  bool isHidden = false;
  bool isFunction = false;
  uint8_t type = 0;
  uint8_t other = 0;

  bool isDefined() const { return place == Place::Section || place == Place::Absolute; }
  bool isExported() const { return isDefined() && !isLocal && !isHidden; }
};

struct ElfHeader {
  uint16_t type = 0;  // ET_REL, ET_DYN and so on. All fields are 0 for any other kind of file.
  uint16_t machine = 0;
  uint32_t flags = 0;
  uint8_t abiVersion = 0;
};

ElfHeader elfHeaderOf(std::string_view bytes);

// Every index in it is valid, and every view points into `bytes`.
struct ElfFile : ElfHeader {
  const Section* findSection(std::string_view sectionName) const;
  // The names of its global and weak symbols.
  std::vector<std::string_view> defined() const;
  std::vector<std::string_view> undefined() const;

  std::string name;
  Bytes bytes;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
};

// Each takes in those before it. Relocations are those of the RELA kind in a relocatable file.
// Everything adds the REL kind, and the relocations and the data of any cubin.
enum class ElfDepth : uint8_t { Sections, Symbols, Relocations, Everything };

// Throws, with `name`, if the file is damaged.
ElfFile readElf(const std::string& name, const Bytes& bytes, ElfDepth depth = ElfDepth::Symbols);

// Gives a section of an object that readElf() accepts a new size and a place at the file's end, so
// that nothing else moves. The caller appends the section's bytes.
void moveSectionToEnd(std::string& object, size_t index, uint64_t size);

// Replaces `from` in the names of symbols and sections, and returns whether the object then holds
// it nowhere. Unless both have one length, the object must be relocatable.
[[nodiscard]] bool renameInElf(std::string& object, const std::string& name, std::string_view from,
                               std::string_view to);

}  // namespace fatlink
