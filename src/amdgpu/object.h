// A relocatable AMDGPU object, checked and read into plain values.
#pragma once

#include <cstdint>

#include "amdgpu/summary.h"
#include "elf/reader.h"

namespace fatlink::amdgpu {

struct Object : ElfFile {
  uint32_t codeObjectVersion = 0;
  Summary summary;
};

// ET_REL, ET_DYN and so on, or 0 if the bytes are not an AMDGPU ELF.
unsigned deviceElfType(std::string_view bytes);

// Without its summary. It may be a linked image, whose relocations are not read. Throws, with
// `name`, if it is damaged.
Object readElfObject(const std::string& name, const Bytes& bytes);

// With its summary. Also throws if it has code and no summary.
Object readObject(const std::string& name, const Bytes& bytes);

}  // namespace fatlink::amdgpu
