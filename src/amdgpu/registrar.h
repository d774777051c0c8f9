// Registration for the host objects of clang's new offload driver.
//
// Such an object does not register its kernels and variables itself. It lists them as offload
// entries, for code that clang's own link would add.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fatlink::amdgpu {

struct OffloadEntry {
  enum class Layout : uint8_t { Clang19, Versioned };

  std::string symbol;
  Layout layout = Layout::Versioned;
};

// The entry that a symbol of a host object defines, if `section` is one that holds entries.
// `bytes` are the section's, from the symbol on. Throws if the entry cannot be registered.
std::optional<OffloadEntry> offloadEntryAt(const std::string& file, std::string_view symbol,
                                           std::string_view section, std::string_view bytes);

// C source that registers the fat binary at `imageSymbol` at start-up, and with it those of the
// entries that are in the program and that no other fat binary has taken.
std::string registrarSource(const std::string& imageSymbol,
                            const std::vector<OffloadEntry>& entries);

}  // namespace fatlink::amdgpu
