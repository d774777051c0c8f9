// A relocatable AMDGPU object, checked and read into plain values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "amdgpu/summary.h"

namespace fatlink::amdgpu {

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
};

struct Symbol {
  enum class Place : uint8_t { Undefined, Section, Absolute, Lds };

  std::string_view name;
  Place place = Place::Undefined;
  uint32_t section = 0;
  uint64_t value = 0;  // From the start of its section, if it has one.
  uint64_t size = 0;
  bool isLocal = false;
  bool isWeak = false;
  bool isHidden = false;
  bool isFunction = false;

  bool isDefined() const { return place == Place::Section || place == Place::Absolute; }
  bool isExported() const { return isDefined() && !isLocal && !isHidden; }
};

// Every index in it is valid, and every view points into `bytes`.
struct Object {
  Object() = default;
  Object(Object&&) = default;
  Object& operator=(Object&&) = default;

  const Section* findSection(std::string_view sectionName) const;

  std::string name;
  std::vector<char> bytes;
  uint32_t flags = 0;
  uint32_t codeObjectVersion = 0;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  Summary summary;
};

// ET_REL, ET_DYN and so on, or 0 if the bytes are not an AMDGPU ELF.
unsigned deviceElfType(std::string_view bytes);

// Without its summary. It may be a linked image, whose relocations are not read. Throws, with
// `name`, if it is damaged.
Object readElfObject(const std::string& name, std::string_view bytes);

// With its summary. Also throws if it has code and no summary.
Object readObject(const std::string& name, std::string_view bytes);

}  // namespace fatlink::amdgpu
