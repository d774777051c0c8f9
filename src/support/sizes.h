// Numbers of bytes, as people type and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fatlink {

constexpr uint64_t kMiB = uint64_t{1} << 20;

// 10G, 10GB and 10 GiB are all 10 GiB. Nothing unless the text is a size above 0.
std::optional<uint64_t> parseSize(std::string_view typed);

std::string spellSize(uint64_t bytes);

}  // namespace fatlink
