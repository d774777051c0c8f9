#include "nvidia/host_archives.h"

#include <algorithm>

#include "nvidia/elf.h"
#include "support/files.h"

namespace fatlink::nvidia {

Strings withoutDeviceRuntime(Strings paths) {
  std::erase_if(paths, [](const std::string& path) { return fileName(path) == "libcudadevrt.a"; });
  return paths;
}

bool hasOwnImage(const std::vector<ArchiveMember>& members) {
  return std::ranges::any_of(members, [](const ArchiveMember& member) {
    return elfKindOf(member.bytes) == ElfKind::Host &&
           std::ranges::any_of(readElf(member.bytes, member.name).defined,
                               [](auto symbol) { return symbol.starts_with(kRegisterFunction); });
  });
}

}  // namespace fatlink::nvidia
