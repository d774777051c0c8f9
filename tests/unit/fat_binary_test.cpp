#include "nvidia/container/fat_binary.h"

#include <gtest/gtest.h>
#include <llvm/Support/Endian.h>

#include "support/error.h"

namespace fatlink::nvidia {
namespace {

std::string header(EntryKind kind, uint32_t second, uint64_t size, uint32_t processor) {
  std::string bytes(64, '\0');
  llvm::support::endian::write16le(bytes.data(), static_cast<uint16_t>(kind));
  llvm::support::endian::write32le(&bytes[4], second);
  llvm::support::endian::write64le(&bytes[8], size);
  llvm::support::endian::write32le(&bytes[28], processor);
  return bytes;
}

// In the layout of nvcc 13.5's -concat, but not compressed.
std::string concatenated(uint32_t secondOffset) {
  const std::string entry = header(EntryKind::Concatenated, 64 + 8 + 128, 16, 0) +
                            std::string("\2\0\0\0\x88\0\0\0", 8) +
                            header(EntryKind::Cubin, 0, 8, 80) +
                            header(EntryKind::Cubin, secondOffset, 8, 90) + "for sm80for sm90";
  return makeContainer({{.bytes = entry}});
}

TEST(FatBinary, ConcatenatedEntriesAreReadOneByOne) {
  const std::string bytes = concatenated(8);
  const Container container = readContainers(bytes, "a.o").at(0);
  ASSERT_EQ(container.entries.size(), 2);
  EXPECT_EQ(container.entries[0].payload, "for sm80");
  EXPECT_EQ(container.entries[1].payload, "for sm90");
  EXPECT_EQ(container.entries[1].processor, 90);
  EXPECT_THROW(readContainers(concatenated(9), "a.o"), Error);
}

}  // namespace
}  // namespace fatlink::nvidia
