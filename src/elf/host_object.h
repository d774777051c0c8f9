// The host's relocatable objects, which hold or register either vendor's device code.
#pragma once

#include <optional>

#include "elf/reader.h"
#include "support/text.h"

namespace fatlink {

using HostObject = ElfFile;

// False for a device object too.
bool isHostObject(std::string_view bytes);

// Nothing for any other kind of file. Throws if it is damaged.
std::optional<HostObject> readHostObject(const std::string& name, const Bytes& bytes,
                                         ElfDepth depth = ElfDepth::Symbols);

struct HostFile {
  std::vector<HostObject> objects;  // The file itself, or its members; none if it is neither.
  bool isArchive = false;
};

HostFile readHostFile(const std::string& path, ElfDepth depth = ElfDepth::Symbols);

// Those of the symbols that start with `prefix`.
Strings symbolsLike(const std::vector<std::string_view>& symbols, std::string_view prefix);

// Gives a source's id another text of the same length wherever it decides what a link joins: in the
// names of symbols and sections, and in the names of types, which programs compare.
void replaceIdForLinks(std::string& object, std::string_view from, std::string_view to);

}  // namespace fatlink
