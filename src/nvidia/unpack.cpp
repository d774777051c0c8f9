#include "nvidia/unpack.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Compression.h>
#include <lz4.h>

#include <cstring>

#include "support/expected.h"

namespace fatlink::nvidia {
namespace {

// The members of an entry's header that tell how it is compressed.
struct Packing {
  static constexpr uint64_t kLz4 = 0x2000;
  static constexpr uint64_t kZstd = 0x8000;

  char before[16];
  uint32_t packedSize;
  char between[20];
  uint64_t flags;
  uint64_t reserved;
  uint64_t size;
};

}  // namespace

std::string unpack(const Entry& entry, const std::string& name) {
  Packing packing{};
  std::memcpy(&packing, entry.bytes.data(),
              std::min(sizeof packing, entry.bytes.size() - entry.payload.size()));
  if ((packing.flags & (Packing::kLz4 | Packing::kZstd)) == 0) return std::string(entry.payload);
  if (packing.size > UINT32_MAX) fail("{}: damaged fat binary", name);
  const std::string_view packed = entry.payload.substr(0, packing.packedSize);
  std::string bytes(packing.size, '\0');
  size_t size = bytes.size();
  if ((packing.flags & Packing::kZstd) != 0)
    check(llvm::compression::zstd::decompress(llvm::arrayRefFromStringRef(packed),
                                              reinterpret_cast<uint8_t*>(bytes.data()), size),
          name);
  else if (LZ4_decompress_safe(packed.data(), bytes.data(), packed.size(), size) < 0)
    fail("{}: damaged compressed image", name);
  return bytes;
}

}  // namespace fatlink::nvidia
