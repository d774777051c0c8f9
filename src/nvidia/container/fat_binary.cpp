#include "nvidia/container/fat_binary.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Endian.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "elf/reader.h"
#include "nvidia/container/unpack.h"
#include "support/error.h"

namespace fatlink::nvidia {
namespace {

constexpr uint32_t kContainerMagic = 0xba55ed50;

struct ContainerHeader {
  uint32_t magic = kContainerMagic;
  uint16_t version = 1;
  uint16_t headerSize = sizeof(ContainerHeader);
  uint64_t size = 0;
};

// The start of an entry's header.
struct EntryHeader {
  EntryKind kind;
  uint16_t version;
  uint32_t headerSize;
  uint64_t size;
  uint32_t compressedSize;
  uint32_t optionsOffset;
  uint16_t minor;
  uint16_t major;
  uint32_t processor;
  uint64_t nameRange;
  uint64_t flags;
};

// These two bits are what changes in fatbinary's output between compute_120, 120a and 120f.
std::string_view suffixOf(const EntryHeader& entry) {
  constexpr uint64_t kArchitectureSpecific = 0x100000;
  constexpr uint64_t kFamilySpecific = 0x200000;
  if ((entry.flags & kFamilySpecific) != 0) return "f";
  return (entry.flags & kArchitectureSpecific) != 0 ? "a" : "";
}

// Removes a header and what it covers from the front of `rest`, and returns both.
template <class Header>
std::string_view takeRecord(std::string_view& rest, Header& header, const std::string& name) {
  if (rest.size() < sizeof header) fail("{}: truncated fat binary", name);
  rest.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.headerSize < sizeof header || header.headerSize > rest.size() ||
      header.size > rest.size() - header.headerSize)
    fail("{}: truncated or damaged fat binary", name);
  const std::string_view record = rest.substr(0, header.headerSize + header.size);
  rest.remove_prefix(record.size());
  return record;
}

Entry takeEntry(std::string_view& rest, const std::string& name) {
  EntryHeader entry{};
  const std::string_view bytes = takeRecord(rest, entry, name);
  return {entry.kind,
          entry.processor,
          format("{}.{}", entry.major, entry.minor),
          bytes,
          bytes.substr(entry.headerSize),
          suffixOf(entry)};
}

// With -concat, CUDA 13.5 compresses several entries as one. Its header goes on with their number
// and their own headers, each of which has its offset in the place of its header's size.
void addConcatenated(Container& container, const Entry& whole, const std::string& name) {
  constexpr size_t kHeaderSize = 64;
  const std::string payloads = unpack(whole, name);
  llvm::StringRef headers = whole.bytes.substr(0, whole.bytes.size() - whole.payload.size());
  if (headers.size() < kHeaderSize + 8) fail("{}: damaged concatenated entries", name);
  const uint32_t count = llvm::support::endian::read32le(headers.data() + kHeaderSize);
  headers = headers.drop_front(kHeaderSize + 8);
  size_t left = payloads.size();
  for (uint32_t i = 0; i < count; ++i, headers = headers.substr(kHeaderSize)) {
    EntryHeader header{};
    std::string_view(headers).copy(reinterpret_cast<char*>(&header), sizeof header);
    const size_t offset = std::exchange(header.headerSize, sizeof header);
    if (headers.size() < kHeaderSize || header.size > left ||
        offset > payloads.size() - header.size)
      fail("{}: damaged concatenated entries", name);
    left -= header.size;
    std::string_view entry = container.unpacked.emplace_back(
        std::string(reinterpret_cast<const char*>(&header), sizeof header) +
        payloads.substr(offset, header.size));
    container.entries.push_back(takeEntry(entry, name));
  }
}

Container takeContainer(std::string_view& rest, const std::string& name) {
  if (!isFatBinary(rest)) fail("{}: damaged fat binary", name);
  ContainerHeader header;
  Container container{takeRecord(rest, header, name)};
  for (std::string_view entries = container.bytes.substr(header.headerSize); !entries.empty();) {
    if (const Entry entry = takeEntry(entries, name); entry.kind == EntryKind::Concatenated)
      addConcatenated(container, entry, name);
    else
      container.entries.push_back(entry);
  }
  return container;
}

}  // namespace

const Entry* Container::find(EntryKind kind) const {
  const auto entry = std::ranges::find(entries, kind, &Entry::kind);
  return entry == entries.end() ? nullptr : &*entry;
}

bool isFatBinary(std::string_view bytes) {
  return bytes.starts_with(
      std::string_view(reinterpret_cast<const char*>(&kContainerMagic), sizeof kContainerMagic));
}

std::vector<std::string_view> fatBinariesIn(std::string_view bytes, const std::string& name) {
  if (isFatBinary(bytes)) return {bytes};
  std::vector<std::string_view> found;
  if (bytes.starts_with("\177ELF\2\1"))
    for (const Section& section : readElf(name, {bytes, nullptr}, ElfDepth::Sections).sections)
      if (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin")
        found.push_back(section.bytes);
  return found;
}

std::vector<Container> readContainers(std::string_view bytes, const std::string& name) {
  std::vector<Container> containers;
  while (!bytes.empty()) {
    containers.push_back(takeContainer(bytes, name));
    bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of('\0')));
  }
  return containers;
}

void expectWholeFatBinary(std::string_view bytes) {
  if (readContainers(bytes, "what fatbinary wrote").empty()) fail("fatbinary wrote nothing");
}

std::string makeContainer(const std::vector<Entry>& entries) {
  std::string body;
  for (const Entry& entry : entries) body += entry.bytes;
  const ContainerHeader header{.size = body.size()};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + body;
}

}  // namespace fatlink::nvidia
