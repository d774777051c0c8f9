// An entry is a checksum of its key and its frame, and then that zstd frame of its parts.
#include "store/entry.h"

#include <zstd.h>

namespace fatlink {
namespace {

constexpr size_t kChecksumSize = 32;

std::string checksumOf(std::string_view key, std::string_view frame) {
  return hashOfBytes(std::string(key) + hashOfBytes(frame));
}

}  // namespace

std::string packEntry(std::string_view key, const Strings& parts) {
  const std::string body = packList(parts);
  if (body.size() > kLargestEntry) return "";
  std::string frame(ZSTD_compressBound(body.size()), '\0');
  frame.resize(
      ZSTD_compress(frame.data(), frame.size(), body.data(), body.size(), ZSTD_CLEVEL_DEFAULT));
  return kChecksumSize + frame.size() > kLargestPackedEntry ? "" : checksumOf(key, frame) + frame;
}

bool isEntryOf(std::string_view key, std::string_view bytes) {
  if (bytes.size() <= kChecksumSize) return false;
  const std::string_view frame = bytes.substr(kChecksumSize);
  return bytes.starts_with(checksumOf(key, frame)) &&
         ZSTD_getFrameContentSize(frame.data(), frame.size()) <= kLargestEntry;
}

std::optional<Strings> unpackEntry(std::string_view key, std::string_view bytes) {
  if (!isEntryOf(key, bytes)) return std::nullopt;
  const std::string_view frame = bytes.substr(kChecksumSize);
  std::string body(ZSTD_getFrameContentSize(frame.data(), frame.size()), '\0');
  if (ZSTD_decompress(body.data(), body.size(), frame.data(), frame.size()) != body.size())
    return std::nullopt;
  return unpackList(body);
}

}  // namespace fatlink
