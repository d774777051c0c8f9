#include "nvidia/elf.h"

#include <llvm/Object/ELF.h>

#include <algorithm>

#include "elf/host_object.h"
#include "support/expected.h"

namespace fatlink::nvidia {
namespace {

constexpr uint8_t kKernelMark = 0x10;    // In st_other.
constexpr uint8_t kDeviceVariable = 13;  // A symbol type.

}  // namespace

ElfKind elfKindOf(std::string_view bytes) {
  if (isHostObject(bytes)) return ElfKind::Host;
  const ElfHeader header = elfHeaderOf(bytes);
  if (header.machine != llvm::ELF::EM_CUDA) return ElfKind::None;
  if (header.type == llvm::ELF::ET_LOPROC) return ElfKind::ExtensibleCubin;
  return header.type == llvm::ELF::ET_REL ? ElfKind::RelocatableCubin : ElfKind::LinkedCubin;
}

bool isVariable(const Symbol& symbol) {
  return symbol.isDefined() &&
         (symbol.type == kDeviceVariable || symbol.type == llvm::ELF::STT_OBJECT);
}

bool hasKernelOrVariable(const ElfFile& cubin) {
  return std::ranges::any_of(cubin.symbols, [](const Symbol& symbol) {
    return symbol.isDefined() &&
           ((symbol.other & kKernelMark) != 0 || symbol.type == kDeviceVariable);
  });
}

void expectBareCubin(std::string_view bytes, const std::string& name) {
  const auto file = unwrap(llvm::object::ELF64LEFile::create(bytes), name);
  const auto& header = file.getHeader();
  // NVIDIA's tools write the two tables last.
  const uint64_t end = std::max<uint64_t>(
      header.e_shoff + (unwrap(file.sections(), name).size() * sizeof(llvm::ELF::Elf64_Shdr)),
      header.e_phoff +
          (unwrap(file.program_headers(), name).size() * sizeof(llvm::ELF::Elf64_Phdr)));
  if (bytes.find_first_not_of('\0', end) != std::string_view::npos)
    fail("{}: damaged: its end is cut off or unreadable", name);
}

// Version 7 of the format has it in the header's flags. Version 8 has it in a note, after the
// note's header, its name and a 16-bit version; `cuobjdump -elf` prints it as "Virtual SM".
unsigned virtualArchOfCubin(std::string_view bytes, const std::string& name) {
  constexpr size_t kOffsetInNote = 26;
  const ElfFile file = readElf(name, {bytes, nullptr}, ElfDepth::Sections);
  const Section* note = file.findSection(".note.nv.cuinfo");
  if (note != nullptr && note->bytes.size() >= kOffsetInNote + 2)
    return llvm::support::endian::read16le(&note->bytes[kOffsetInNote]);
  return file.abiVersion < 8 ? (file.flags >> 16) & 0xff : 0;
}

// The header has only the number, which moved up a byte in version 8. The note of the tool's
// command line has the suffix too.
std::string processorOfCubin(std::string_view bytes) {
  const ElfHeader header = elfHeaderOf(bytes);
  const unsigned shift = header.abiVersion >= 8 ? 8 : 0;
  std::string number = std::to_string((header.flags >> shift) & 0xff);
  for (const char* suffix : {"a", "f"})
    if (bytes.find(format("-arch sm_{}{} ", number, suffix)) != std::string_view::npos)
      return number + suffix;
  return number;
}

}  // namespace fatlink::nvidia
