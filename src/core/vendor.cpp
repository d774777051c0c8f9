#include "core/vendor.h"

#include <vector>

#include "amdgpu/steps.h"
#include "nvidia/steps.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {

std::span<const Vendor* const> vendors() {
  static const std::vector<const Vendor*> all{&amdgpu::vendor(), &nvidia::vendor()};
  return all;
}

Session sessionFor(const Vendor& vendor, const std::string& compiler, const Flags& flags) {
  return {std::async(std::launch::deferred, &Vendor::resolveToolchain, &vendor, compiler, flags)};
}

const Vendor& vendorOfFile(const std::string& path) {
  const MappedFile file(path);
  for (const Vendor* vendor : vendors())
    if (vendor->recognises(file.bytes())) return *vendor;
  fail("{}: neither a linked GPU image nor a fat binary", path);
}

}  // namespace fatlink
