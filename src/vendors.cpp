// The only file outside their own directories that names the vendors.
#include "amdgpu/steps.h"
#include "nvidia/steps.h"

namespace fatlink {

std::span<const Vendor* const> vendors() {
  static const std::array all{&amdgpu::vendor(), &nvidia::vendor()};
  return all;
}

}  // namespace fatlink
