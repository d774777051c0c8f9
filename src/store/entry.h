// The bytes of an entry, which are the same on disk and on a server.
#pragma once

#include <cstdint>
#include <optional>

#include "support/text.h"

namespace fatlink {

// Larger entries are neither written nor read, whatever they claim of themselves.
constexpr uint64_t kLargestPackedEntry = uint64_t{256} << 20;
constexpr uint64_t kLargestEntry = uint64_t{1} << 30;

// Empty if the parts are too large.
std::string packEntry(std::string_view key, const Strings& parts);

// Whether the bytes are those that were packed for this key.
bool isEntryOf(std::string_view key, std::string_view bytes);
std::optional<Strings> unpackEntry(std::string_view key, std::string_view bytes);

}  // namespace fatlink
