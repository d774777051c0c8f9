#include "nvidia/link/host_archives.h"

#include <algorithm>

#include "elf/host_object.h"
#include "support/files.h"

namespace fatlink::nvidia {

Strings withoutDeviceRuntime(Strings paths) {
  std::erase_if(paths, [](const std::string& path) { return fileName(path) == "libcudadevrt.a"; });
  return paths;
}

bool hasOwnImage(const std::vector<ArchiveMember>& members) {
  return std::ranges::any_of(members, [](const ArchiveMember& member) {
    const std::optional<HostObject> object = readHostObject(member.name, member.bytes);
    return object && !symbolsLike(object->defined(), kRegisterFunction).empty();
  });
}

}  // namespace fatlink::nvidia
