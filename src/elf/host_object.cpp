#include "elf/host_object.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/ELF.h>

#include "elf/reader.h"
#include "support/archive.h"
#include "support/files.h"

namespace fatlink {

bool isHostObject(std::string_view bytes) {
  const ElfHeader header = elfHeaderOf(bytes);
  return header.type == llvm::ELF::ET_REL && header.machine != llvm::ELF::EM_AMDGPU &&
         header.machine != llvm::ELF::EM_CUDA;
}

std::optional<HostObject> readHostObject(const std::string& name, const Bytes& bytes,
                                         ElfDepth depth) {
  return isHostObject(bytes) ? std::optional(readElf(name, bytes, depth)) : std::nullopt;
}

HostFile readHostFile(const std::string& path, ElfDepth depth) {
  const Bytes bytes = MappedFile(path).bytes();
  HostFile file{.isArchive = isArchive(bytes)};
  for (const ArchiveMember& member : membersOrFile(path, bytes))
    if (isHostObject(member.bytes))
      file.objects.push_back(readElf(member.name, member.bytes, depth));
  return file;
}

Strings symbolsLike(const std::vector<std::string_view>& symbols, std::string_view prefix) {
  Strings found;
  for (const std::string_view symbol : symbols)
    if (symbol.starts_with(prefix)) found.emplace_back(symbol);
  return found;
}

void replaceIdForLinks(std::string& object, std::string_view from, std::string_view to) {
  const ElfFile file = readElf("the host object", {object, nullptr});
  std::vector<std::string_view> names;
  for (const Section& section : file.sections)
    if (section.type == llvm::ELF::SHT_STRTAB) names.push_back(section.bytes);
  for (const Symbol& symbol : file.symbols)
    if (symbol.name.starts_with("_ZTS") && symbol.place == Symbol::Place::Section)
      names.push_back(llvm::StringRef(file.sections.at(symbol.section).bytes)
                          .substr(symbol.value, symbol.size));
  for (const std::string_view text : names)
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += from.size())
      to.copy(&object[text.data() - object.data() + at], from.size());
}

}  // namespace fatlink
