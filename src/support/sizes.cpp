#include "support/sizes.h"

#include <llvm/ADT/StringRef.h>

#include <cmath>

#include "support/error.h"

namespace fatlink {
namespace {

constexpr std::string_view kSizeUnits = "kmgt";

}  // namespace

std::optional<uint64_t> parseSize(std::string_view typed) {
  const std::string lowercase = llvm::StringRef(typed).trim().lower();
  const llvm::StringRef number =
      llvm::StringRef(lowercase).take_front(lowercase.find_first_not_of("0123456789."));
  llvm::StringRef unit = llvm::StringRef(lowercase).drop_front(number.size()).ltrim();
  const size_t power = unit.empty() ? 0 : kSizeUnits.find(unit.front()) + 1;
  if (power != 0) unit = unit.drop_front().ltrim('i');
  double size = 0;
  const bool isMalformed = number.getAsDouble(size) || (!unit.empty() && unit != "b");
  size *= std::pow(1024.0, power);
  if (isMalformed || size < 1 || size >= 0x1p63) return std::nullopt;
  return static_cast<uint64_t>(size);
}

std::string spellSize(uint64_t bytes) {
  if (bytes < 1024) return format("{} bytes", bytes);
  const size_t power = std::min<size_t>(std::log2(bytes) / 10, kSizeUnits.size());
  return format("{:.1f} {}iB", bytes / std::pow(1024.0, power), "KMGT"[power - 1]);
}

}  // namespace fatlink
