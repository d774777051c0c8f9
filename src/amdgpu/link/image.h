// Has lld lay out the image, from copies of the objects that already hold every result of the link.
#pragma once

#include <cstdint>

#include "amdgpu/link/program.h"
#include "amdgpu/target.h"
#include "vendor/vendor.h"

namespace fatlink::amdgpu {

// Bytes that replace some of a section's.
struct Patch {
  uint32_t section = 0;
  uint64_t offset = 0;
  std::string bytes;
};

struct ImageParts {
  std::vector<std::vector<Patch>> patches;  // By object.
  std::string metadataNote;
  std::string linkRecord;
};

void writeImage(const Session& session, const LinkJob& job, const Program& program,
                const ImageParts& parts);

// What writeImage() would run for these objects.
Command lldCommand(const Session& session, const LinkJob& job, const Strings& objects);

}  // namespace fatlink::amdgpu
