// What `nvcc -dc` leaves in a host object.
#include "nvidia/container/fat_binary.h"
#include "nvidia/link/host_archives.h"
#include "nvidia/steps.h"
#include "support/error.h"

namespace fatlink::nvidia {

RelocatableCode relocatableCodeIn(const HostObject& object) {
  RelocatableCode code{.needs = symbolsLike(object.undefined(), kRegisterFunction),
                       .provides = symbolsLike(object.defined(), kRegisterFunction)};
  // CMake puts the device runtime on every link line, and nvlink adds it where it is used.
  if (object.name.find("libcudadevrt.a(") != std::string::npos) return code;
  for (const Section& section : object.sections)
    if (section.name == "__nv_relfatbin")
      for (const Container& container : readContainers(section.bytes, object.name))
        for (const Entry& entry : container.entries)
          code.archs.push_back(format("{}_{}{}", entry.kind == EntryKind::Ptx ? "compute" : "sm",
                                      entry.processor, entry.suffix));
  return code;
}

}  // namespace fatlink::nvidia
