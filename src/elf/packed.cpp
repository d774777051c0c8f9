#include "elf/packed.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <map>
#include <optional>
#include <vector>

namespace fatlink {
namespace {

template <class Header>
std::vector<Header> headersAt(std::string_view file, uint64_t offset, size_t count) {
  if (offset > file.size() || count * sizeof(Header) > file.size() - offset) return {};
  std::vector<Header> headers(count);
  file.copy(reinterpret_cast<char*>(headers.data()), count * sizeof(Header), offset);
  return headers;
}

template <class Header>
std::string_view bytesOfHeaders(const std::vector<Header>& headers) {
  return {reinterpret_cast<const char*>(headers.data()), headers.size() * sizeof(Header)};
}

// Lays the file out anew from the section at `index` on, which gets `bytes` if there are any.
std::optional<std::string> pack(std::string_view file, size_t index, std::string_view bytes) {
  using namespace llvm::ELF;
  Elf64_Ehdr header = headersAt<Elf64_Ehdr>(file, 0, 1).at(0);
  std::vector sections = headersAt<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  std::vector segments = headersAt<Elf64_Phdr>(file, header.e_phoff, header.e_phnum);
  if (index >= sections.size()) return std::nullopt;
  std::string packed(file.substr(0, sections[index].sh_offset));
  // Where parts began and ended, from the old place to the new. An empty one has the last word on
  // neither.
  std::map<uint64_t, uint64_t> starts;
  std::map<uint64_t, uint64_t> ends;
  std::map<uint64_t, uint64_t> points;
  const auto add = [&](uint64_t& offset, uint64_t oldSize, uint64_t alignment,
                       std::string_view part) {
    // Two sections may share their bytes.
    if (const auto shared = starts.find(offset); oldSize != 0 && shared != starts.end()) {
      offset = shared->second;
      return;
    }
    packed.resize(llvm::alignTo(packed.size(), std::max<uint64_t>(alignment, 1)));
    (oldSize == 0 ? points : starts)[offset] = packed.size();
    if (oldSize != 0) ends[offset + oldSize] = packed.size() + part.size();
    offset = packed.size();
    packed += part;
  };
  for (size_t i = index; i < sections.size(); ++i) {
    Elf64_Shdr& section = sections[i];
    const uint64_t size = section.sh_type == SHT_NOBITS ? 0 : section.sh_size;
    const bool isReplaced = i == index && !bytes.empty();
    add(section.sh_offset, size, section.sh_addralign,
        isReplaced  ? bytes
        : size == 0 ? ""
                    : file.substr(section.sh_offset, size));
    if (isReplaced) section.sh_size = bytes.size();
  }
  add(header.e_shoff, bytesOfHeaders(sections).size(), 8, bytesOfHeaders(sections));
  add(header.e_phoff, bytesOfHeaders(segments).size(), 8, bytesOfHeaders(segments));
  for (Elf64_Phdr& segment : segments) {
    const std::map<uint64_t, uint64_t>& first = segment.p_filesz == 0 ? points : starts;
    const uint64_t end = segment.p_offset + segment.p_filesz;
    const std::map<uint64_t, uint64_t>& last =
        segment.p_filesz != 0 && ends.contains(end) ? ends : points;
    if (!first.contains(segment.p_offset) || !last.contains(end)) return std::nullopt;
    segment.p_offset = first.at(segment.p_offset);
    segment.p_memsz -= segment.p_filesz;
    segment.p_filesz = last.at(end) - segment.p_offset;
    segment.p_memsz += segment.p_filesz;
  }
  packed.replace(header.e_phoff, std::string::npos, bytesOfHeaders(segments));
  std::memcpy(packed.data(), &header, sizeof header);
  return packed;
}

}  // namespace

bool replacePackedSection(std::string& file, size_t index, std::string_view bytes) {
  if (pack(file, index, "") != file) return false;
  file = *pack(file, index, bytes);
  return true;
}

}  // namespace fatlink
