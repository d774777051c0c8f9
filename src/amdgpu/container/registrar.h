// Registration for the host objects of clang's new offload driver.
//
// Such an object does not register its kernels and variables itself. It lists them as offload
// entries, for code that clang's own link would add.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "elf/host_object.h"

namespace fatlink::amdgpu {

struct OffloadEntry {
  enum class Layout : uint8_t { Clang19, Versioned };

  std::string symbol;
  Layout layout = Layout::Versioned;
};

// Throws if one cannot be registered.
std::vector<OffloadEntry> offloadEntriesOf(const HostObject& object);

// C source that registers the fat binary at `imageSymbol` at start-up, and with it those of the
// entries that are in the program and that no other fat binary has taken.
std::string registrarSource(const std::string& imageSymbol,
                            const std::vector<OffloadEntry>& entries);

}  // namespace fatlink::amdgpu
