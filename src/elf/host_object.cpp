#include "elf/host_object.h"

#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>
#include <array>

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

void forEachReference(const HostObject& object,
                      llvm::function_ref<void(const Relocation&, bool registers)> visit) {
  // clang's CGCUDANV.cpp makes the first two, and nvcc's cudafe++ the others.
  constexpr std::array<std::string_view, 4> kRegistrars{
      "__hip_module_ctor", "__hip_register_globals", "__nv_cudaEntityRegisterCallback",
      "__sti____cudaRegisterAll"};
  std::vector<const Symbol*> registrars;
  for (const Symbol& symbol : object.symbols)
    for (const std::string_view name : kRegistrars)
      if (symbol.isFunction && symbol.name.find(name) != std::string_view::npos)
        registrars.push_back(&symbol);
  for (uint32_t index = 0; index < object.sections.size(); ++index) {
    const Section& section = object.sections[index];
    if ((section.flags & llvm::ELF::SHF_ALLOC) == 0) continue;
    const bool isTable =
        section.name.ends_with("offloading_entries") || section.name.ends_with("offload_entries");
    for (const Relocation& relocation : section.relocations)
      visit(relocation, isTable || std::ranges::any_of(registrars, [&](const Symbol* function) {
                          return function->section == index &&
                                 relocation.offset - function->value < function->size;
                        }));
  }
}

}  // namespace fatlink
