// NVIDIA's fat binary: one or more containers, each a header and a run of entries. An entry is one
// cubin, PTX module or LTO module. All views point into the bytes that were read, or into
// the container.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.h"

namespace fatlink::nvidia {

enum class EntryKind : uint16_t { Ptx = 1, Cubin = 2, LtoIr = 8, Concatenated = 0x100 };

struct Entry {
  EntryKind kind;
  unsigned processor;        // 90
  std::string version;       // Of the PTX or ELF format: "9.0"
  std::string_view bytes;    // With its header.
  std::string_view payload;  // May be compressed.
  std::string_view suffix;   // Of the processor: "a", "f" or none.
};

struct Container {
  std::string_view bytes;
  std::vector<Entry> entries;
  // Holds the entries that nvcc's -concat has compressed as one.
  std::vector<Bytes> unpacked;

  const Entry* find(EntryKind kind) const;
};

bool isFatBinary(std::string_view bytes);

// The bytes themselves, or the sections of a host ELF file that hold fat binaries.
std::vector<std::string_view> fatBinariesIn(std::string_view bytes, const std::string& name);

// Throws, naming `name`, unless the bytes are whole containers and padding.
std::vector<Container> readContainers(std::string_view bytes, const std::string& name);

// Throws if fatbinary's output is cut short, as it may be on a full disk without the tool failing.
void expectWholeFatBinary(std::string_view bytes);

std::string makeContainer(const std::vector<Entry>& entries);

}  // namespace fatlink::nvidia
