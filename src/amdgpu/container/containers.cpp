// LLVM's own readers of these formats trust the offsets and sizes in the file, so they are not
// used.
#include "amdgpu/container/containers.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "elf/reader.h"
#include "support/error.h"
#include "support/text.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kCompressedMagic = "CCOB";
constexpr std::string_view kPackageMagic = "\x10\xff\x10\xad";
constexpr size_t kFatBinaryAlignment = 4096;

// Reads fields in turn, and never past the end.
class FieldReader {
 public:
  FieldReader(const std::string& name, std::string_view bytes, uint64_t position = 0)
      : name_(name), bytes_(bytes), position_(position) {}

  uint64_t position() const { return position_; }

  std::string_view slice(uint64_t offset, uint64_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset)
      fail("{}: damaged: its device code is cut short", name_);
    return bytes_.substr(offset, size);
  }

  std::string_view stringAt(uint64_t offset) const {
    return slice(offset, bytes_.find('\0', offset) - offset);
  }

  std::string_view take(uint64_t size) {
    const std::string_view field = slice(position_, size);
    position_ += size;
    return field;
  }

  uint64_t u16() { return llvm::support::endian::read16le(take(2).data()); }
  uint64_t u32() { return llvm::support::endian::read32le(take(4).data()); }
  uint64_t u64() { return llvm::support::endian::read64le(take(8).data()); }

 private:
  const std::string& name_;
  std::string_view bytes_;
  uint64_t position_;
};

enum class Compression : uint8_t { Zlib, Zstd };

struct CompressedBundle {
  Compression method = Compression::Zlib;
  uint64_t headerSize = 0;
  uint64_t expandedSize = 0;
  std::string_view stream;  // In format 1, which records no size, all that follows the header.
};

CompressedBundle readCompressedHeader(const std::string& name, std::string_view bytes) {
  FieldReader fields(name, bytes, kCompressedMagic.size());
  const uint64_t version = fields.u16();
  const uint64_t method = fields.u16();
  if (version < 1 || version > 3)
    fail("{}: compressed bundle of format {}; fatlink reads formats 1 to 3", name, version);
  if (method > 1) fail("{}: damaged: unknown compression method {}", name, method);
  const auto readSize = [&] { return version == 3 ? fields.u64() : fields.u32(); };
  const uint64_t totalSize = version == 1 ? bytes.size() : readSize();
  const uint64_t expandedSize = readSize();
  fields.u64();  // A hash, by which the runtime tells bundles apart.
  const uint64_t headerSize = fields.position();
  return {static_cast<Compression>(method), headerSize, expandedSize,
          fields.take(totalSize - headerSize)};
}

// Deflate gives at most 1,032 bytes for one, and zstd 128 KiB for a block of four.
bool couldExpandAsClaimed(const CompressedBundle& bundle) {
  if (bundle.method == Compression::Zlib) return bundle.expandedSize / 1032 <= bundle.stream.size();
  const uint64_t recorded = ZSTD_getFrameContentSize(bundle.stream.data(), bundle.stream.size());
  return bundle.expandedSize / 32768 <= bundle.stream.size() &&
         (recorded == bundle.expandedSize || recorded == ZSTD_CONTENTSIZE_UNKNOWN);
}

// Returns the length of the stream, or 0 if it does not give exactly the size claimed.
uint64_t expandInto(char* output, const CompressedBundle& bundle) {
  const std::string_view stream = bundle.stream;
  if (bundle.method == Compression::Zstd) {
    const size_t used = ZSTD_findFrameCompressedSize(stream.data(), stream.size());
    if (ZSTD_isError(used)) return 0;
    const size_t written = ZSTD_decompress(output, bundle.expandedSize, stream.data(), used);
    return written == bundle.expandedSize ? used : 0;
  }
  uLongf written = bundle.expandedSize;
  uLong used = stream.size();
  const int status = uncompress2(reinterpret_cast<Bytef*>(output), &written,
                                 reinterpret_cast<const Bytef*>(stream.data()), &used);
  return status == Z_OK && written == bundle.expandedSize ? used : 0;
}

class ImageCollector {
 public:
  ImageCollector(const std::string& name, Bytes file) : name_(name), source_(std::move(file)) {}

  std::vector<DeviceImage> takeImages() { return std::move(images_); }
  const Bytes& hostCode() const { return hostCode_; }

  // A linker joins the sections of its inputs, so a section is a run of containers with zeros
  // between them.
  void addContainers(std::string_view bytes) {
    while (!bytes.empty()) {
      bytes.remove_prefix(addContainer(bytes));
      bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    }
  }

  void addHostElf(const Bytes& bytes) {
    for (const Section& section : readElf(name_, bytes, ElfDepth::Sections).sections) {
      if (section.name.starts_with(kPlainMagic))
        addBundleEntry(section.name.substr(kPlainMagic.size()), section.bytes);
      else if (section.name == ".hip_fatbin" || section.name == ".llvm.offloading")
        addContainers(section.bytes);
      else if (section.name == ".lrodata")
        addLargeData(section.bytes);
    }
  }

 private:
  // These return the container's size.
  uint64_t addContainer(std::string_view bytes) {
    if (bytes.starts_with(kPlainMagic)) return addPlainBundle(bytes);
    if (bytes.starts_with(kCompressedMagic)) return addCompressedBundle(bytes);
    if (bytes.starts_with(kPackageMagic)) return addPackage(bytes);
    fail("{}: damaged: its device code is in no known container", name_);
  }

  uint64_t addPlainBundle(std::string_view bytes) {
    FieldReader fields(name_, bytes, kPlainMagic.size());
    uint64_t end = 0;
    for (uint64_t count = fields.u64(); count > 0; --count) {
      const uint64_t offset = fields.u64();
      const uint64_t size = fields.u64();
      addBundleEntry(fields.take(fields.u64()), fields.slice(offset, size));
      end = std::max(end, offset + size);
    }
    return std::max(end, fields.position());
  }

  uint64_t addCompressedBundle(std::string_view bytes) {
    const CompressedBundle bundle = readCompressedHeader(name_, bytes);
    const std::shared_ptr<char> buffer(couldExpandAsClaimed(bundle)
                                           ? static_cast<char*>(std::malloc(bundle.expandedSize))
                                           : nullptr,
                                       std::free);
    const uint64_t used = buffer ? expandInto(buffer.get(), bundle) : 0;
    if (used == 0)
      fail("{}: damaged: a compressed bundle does not expand to the {} bytes that it claims", name_,
           bundle.expandedSize);
    const std::string_view plain(buffer.get(), bundle.expandedSize);
    if (!plain.starts_with(kPlainMagic))
      fail("{}: damaged: what is compressed is no bundle", name_);
    const Bytes file = std::exchange(source_, {plain, buffer});
    addPlainBundle(plain);
    source_ = file;
    return bundle.headerSize + used;
  }

  // Version 1 holds one entry. Version 2 holds any number, and gives each string its length.
  uint64_t addPackage(std::string_view bytes) {
    FieldReader header(name_, bytes, kPackageMagic.size());
    const uint64_t version = header.u32();
    if (version < 1 || version > 2)
      fail("{}: offload package of version {}; fatlink reads versions 1 and 2", name_, version);
    const std::string_view package = header.slice(0, header.u64());
    FieldReader entries(name_, package, header.u64());
    const uint64_t count = version == 1 ? 1 : header.u64();
    for (uint64_t i = 0; i < count; ++i) addPackageEntry(package, entries, version);
    return std::max<uint64_t>(package.size(), header.position());
  }

  void addPackageEntry(std::string_view package, FieldReader& entry, uint64_t version) {
    constexpr uint64_t kOpenMp = 1;
    entry.u16();  // The kind of image, which its bytes tell too.
    const uint64_t language = entry.u16();
    entry.u32();  // Flags.
    FieldReader strings(name_, package, entry.u64());
    std::string_view arch;
    for (uint64_t count = entry.u64(); count > 0; --count) {
      const std::string_view key = strings.stringAt(strings.u64());
      const uint64_t value = strings.u64();
      if (version > 1) strings.u64();
      if (key == "arch") arch = strings.stringAt(value);
    }
    const uint64_t offset = entry.u64();
    const std::string_view image = entry.slice(offset, entry.u64());
    if (language != kOpenMp && arch.starts_with("gfx")) addImage(arch, image);
  }

  // The id is like hipv4-amdgcn-amd-amdhsa--gfx942:xnack+, with one dash fewer from some compilers.
  void addBundleEntry(std::string_view id, std::string_view bytes) {
    const size_t dash = id.find("-gfx");
    if (id.starts_with("hip") && dash != std::string_view::npos)
      addImage(id.substr(dash + 1), bytes);
    if (id.starts_with("host-")) hostCode_ = source_.slice(bytes);
  }

  // A very large fat binary lies among other data: see hostObjectHolding().
  void addLargeData(std::string_view bytes) {
    for (uint64_t at = 0; at < bytes.size(); at = llvm::alignTo(at, kFatBinaryAlignment))
      at += isBundle(bytes.substr(at)) ? addContainer(bytes.substr(at)) : 1;
  }

  void addImage(std::string_view target, std::string_view bytes) {
    if (bytes.empty()) return;
    Strings parts = split(target, ":");
    std::sort(parts.begin() + 1, parts.end());
    images_.push_back({join(parts, ":"), source_.slice(bytes)});
  }

  const std::string& name_;
  Bytes source_;  // What is being read: the file, or an expanded bundle.
  std::vector<DeviceImage> images_;
  Bytes hostCode_;
};

}  // namespace

bool isBundle(std::string_view bytes) {
  return bytes.starts_with(kPlainMagic) || bytes.starts_with(kCompressedMagic);
}

std::vector<DeviceImage> deviceImagesIn(const std::string& name, const Bytes& bytes) {
  constexpr std::string_view kLittleEndianElf64 = "\177ELF\2\1";
  ImageCollector collector(name, bytes);
  if (isBundle(bytes) || bytes.starts_with(kPackageMagic))
    collector.addContainers(bytes);
  else if (bytes.starts_with(kLittleEndianElf64))
    collector.addHostElf(bytes);
  return collector.takeImages();
}

Bytes hostCodeIn(const std::string& name, const Bytes& bundle) {
  ImageCollector collector(name, bundle);
  collector.addContainers(bundle);
  return collector.hostCode();
}

}  // namespace fatlink::amdgpu
