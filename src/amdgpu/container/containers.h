// The containers in which clang keeps AMD device code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.h"

namespace fatlink::amdgpu {

struct DeviceImage {
  std::string target;  // A canonical target id, such as gfx90a:xnack+.
  Bytes bytes;         // A linked ELF, a relocatable one, or bitcode.
};

// Whether the bytes begin as an offload bundle does, plain or compressed.
bool isBundle(std::string_view bytes);

// The AMD device code in an offload bundle or in a host ELF, in the file's order. A host ELF may
// hold what -fgpu-rdc leaves for a later link, bundled or packaged, and any number of fat binaries.
// Empty for any other file, a bare device ELF included. Throws, with `name`, if it is damaged.
std::vector<DeviceImage> deviceImagesIn(const std::string& name, const Bytes& bytes);

// The host's entry of a bundle, which is bitcode after -fgpu-rdc with -flto. Empty if it has none.
Bytes hostCodeIn(const std::string& name, const Bytes& bundle);

}  // namespace fatlink::amdgpu
