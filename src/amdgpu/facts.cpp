// A linked image has no relocations for its code. So the addresses that the code computes, and
// those that the loader fills in, are found here and turned into relocations again.
#include "amdgpu/facts.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Endian.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "amdgpu/bitcode_facts.h"
#include "amdgpu/container/containers.h"
#include "amdgpu/descriptor.h"
#include "amdgpu/link/bitcode.h"
#include "amdgpu/loop_padding.h"
#include "amdgpu/metadata.h"
#include "amdgpu/target.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

using llvm::support::endian::read32le;

template <class T>
T tableEntry(const Section& table, size_t index) {
  T entry{};
  if (index < table.bytes.size() / sizeof entry)
    std::memcpy(&entry, table.bytes.data() + (index * sizeof entry), sizeof entry);
  return entry;
}

// Works on its own copy of the file, in which it clears each field that it has understood.
class UnlinkedImage {
 public:
  UnlinkedImage(std::string_view bytes, const std::string& name)
      : bytes_(bytes), object_(readElfObject(name, {bytes_, nullptr})) {
    for (Symbol& symbol : object_.symbols) {
      if (symbol.isFunction) symbol.name = withoutCopyMark(symbol.name);
      // "Kernel Descriptor" in AMDGPUUsage: these 8 bytes lead to the kernel's code.
      if (isDescriptor(symbol)) clear(object_.sections[symbol.section], symbol.value + 16, 8);
    }
    if (object_.type != llvm::ELF::ET_DYN) return;
    for (Section& section : object_.sections)
      if ((section.flags & llvm::ELF::SHF_EXECINSTR) != 0) findAddressesIn(section);
    addLoadersRelocations();
    removePaddingOfCallees();
  }

  const Object& object() const { return object_; }

 private:
  // The plugin and the merge of pieces give these suffixes to copies of a function.
  static std::string_view withoutCopyMark(std::string_view name) {
    const size_t mark = name.find(".private");
    if (mark == std::string_view::npos) return name;
    const llvm::StringRef stem = llvm::StringRef(name.substr(0, mark)).rtrim("0123456789");
    return stem.ends_with(".") ? std::string_view(stem.drop_back()) : name.substr(0, mark);
  }

  void clear(const Section& section, uint64_t offset, size_t size) {
    if (offset <= section.bytes.size() && size <= section.bytes.size() - offset)
      std::memset(&bytes_[section.bytes.data() - bytes_.data() + offset], 0, size);
  }

  Section* sectionAt(uint64_t address) {
    for (Section& section : object_.sections)
      if ((section.flags & llvm::ELF::SHF_ALLOC) != 0 && address - section.address < section.size)
        return &section;
    return nullptr;
  }

  void addRelocation(Section& from, uint64_t offset, const Symbol& target, int64_t addend) {
    from.relocations.push_back({offset, static_cast<uint32_t>(object_.symbols.size()), 0, addend});
    object_.symbols.push_back(target);
  }

  bool addReference(Section& from, uint64_t offset, uint64_t address) {
    const Section* section = sectionAt(address);
    if (section == nullptr) return false;
    addRelocation(from, offset,
                  {.place = Symbol::Place::Section,
                   .section = static_cast<uint32_t>(section - object_.sections.data())},
                  address - section->address);
    return true;
  }

  // s_getpc_b64 has the opcode 0x1f up to gfx7 and in gfx10, 0x1c in gfx8 and gfx9, and later 0x47.
  static bool isGetPc(uint32_t word) {
    return llvm::is_contained({0xbe801c00U, 0xbe801f00U, 0xbe804700U}, word & 0xff80ffffU);
  }

  // LLVM makes an address of s_getpc_b64 and a 64-bit literal. It adds that in two halves, with
  // s_add_u32 and s_addc_u32, or from gfx1250 on at once. Waits may stand between them.
  void findAddressesIn(Section& code) {
    constexpr size_t kWindow = 40;
    const std::string_view bytes = code.bytes;
    const auto find = [&](size_t start, uint32_t instruction, size_t literalSize) {
      for (size_t at = start; at < start + kWindow && at + 4 + literalSize <= bytes.size(); at += 4)
        if (read32le(&bytes[at]) == instruction) return at + 4;
      return size_t{0};
    };
    for (size_t at = 0; at + 4 <= bytes.size(); at += 4) {
      if (!isGetPc(read32le(&bytes[at]))) continue;
      const uint32_t first = (read32le(&bytes[at]) >> 16) & 0x7f;
      const auto adding = [](uint32_t opcode, uint32_t to) { return opcode | (to << 16) | to; };
      size_t low = find(at, adding(0x8000ff00, first), 4);
      size_t high = low == 0 ? 0 : find(low, adding(0x8200ff00, first + 1), 4);
      if (high == 0) {
        low = find(at, adding(0xa980fe00, first), 8);
        high = low + 4;
      }
      if (low == 0) continue;
      const uint64_t distance = read32le(&bytes[low]) | (uint64_t{read32le(&bytes[high])} << 32);
      if (!addReference(code, low, code.address + at + 4 + distance)) continue;
      clear(code, low, 4);
      clear(code, high, 4);
    }
  }

  void removePaddingOfCallees() {
    const std::string processor = Target::ofElfFlags(object_.flags).id();
    std::set<std::pair<uint32_t, uint64_t>> done;
    for (Symbol& symbol : object_.symbols) {
      if (!symbol.isFunction || !symbol.isLocal || symbol.place != Symbol::Place::Section) continue;
      Section& section = object_.sections[symbol.section];
      if (symbol.value <= section.bytes.size() &&
          symbol.size <= section.bytes.size() - symbol.value &&
          done.emplace(symbol.section, symbol.value).second)
        removeLoopPadding(
            processor, symbol, section,
            {&bytes_[section.bytes.data() - bytes_.data() + symbol.value], symbol.size});
    }
  }

  void addLoadersRelocations() {
    const Section* table = object_.findSection(".rela.dyn");
    const Section* symbols = object_.findSection(".dynsym");
    const Section* names = object_.findSection(".dynstr");
    if (table == nullptr || symbols == nullptr || names == nullptr) return;
    for (size_t i = 0; i < table->bytes.size() / sizeof(llvm::ELF::Elf64_Rela); ++i) {
      const auto entry = tableEntry<llvm::ELF::Elf64_Rela>(*table, i);
      const auto symbol = tableEntry<llvm::ELF::Elf64_Sym>(*symbols, entry.getSymbol());
      Section* from = sectionAt(entry.r_offset);
      if (from == nullptr) continue;
      const uint64_t offset = entry.r_offset - from->address;
      clear(*from, offset, 8);
      const bool isDefined = entry.getSymbol() == 0 || symbol.st_shndx != llvm::ELF::SHN_UNDEF;
      if (!isDefined || !addReference(*from, offset, symbol.st_value + entry.r_addend))
        addRelocation(
            *from, offset,
            {.name = llvm::StringRef(names->bytes).substr(symbol.st_name).split('\0').first},
            entry.r_addend);
    }
    for (Section& section : object_.sections)
      std::ranges::stable_sort(section.relocations, {}, &Relocation::offset);
  }

  std::string bytes_;
  Object object_;
};

std::string spellNode(llvm::msgpack::DocNode node) {
  Strings parts;
  if (node.isArray())
    for (const llvm::msgpack::DocNode& item : node.getArray()) parts.push_back(spellNode(item));
  else if (node.isMap())
    for (const auto& [key, item] : node.getMap()) parts.push_back(key.toString() + spellNode(item));
  else
    return node.toString();
  return "[" + join(parts, ", ") + "]";
}

// Returns the kernels' symbols.
std::set<std::string> addResources(const Object& object, const std::string& arch, Facts& facts) {
  std::set<std::string> kernels;
  Metadata metadata;
  for (MetadataMap entry : metadata.read(object)) {
    const Subject kernel{arch, Subject::Kernel, kernelOfDescriptor(textIn(entry, ".symbol"))};
    kernels.insert(kernel.symbol);
    facts.addExport(kernel);
    for (const auto& [key, value] : entry) {
      const std::string name = key.getString().ltrim('.').str();
      if (name == "args")
        facts.addDigest(kernel, "arguments", spellNode(value));
      else if (name != "name" && name != "symbol")
        facts.add(kernel, name, spellNode(value));
    }
  }
  for (const llvm::StringRef text : metadata.printfFormats())
    facts.addDigest({arch, Subject::Section, ".note"}, "printf formats", text);
  return kernels;
}

void addImageFacts(std::string_view bytes, const std::string& name, Facts& facts) {
  const UnlinkedImage image(bytes, name);
  const Object& object = image.object();
  const std::string arch = Target::ofElfFlags(object.flags).id();
  facts.add({arch, Subject::Image}, "code object version",
            std::to_string(object.codeObjectVersion));
  const std::set<std::string> kernels = addResources(object, arch, facts);
  const auto kindOf = [&](const Symbol& symbol) -> std::optional<Subject::Kind> {
    if (symbol.isFunction)
      return kernels.contains(std::string(symbol.name)) ? Subject::Kernel : Subject::Function;
    // A local constant's name and its copies are the optimiser's, so it counts by its contents.
    if (symbol.type != llvm::ELF::STT_OBJECT || isDescriptor(symbol) ||
        (symbol.isLocal && !isWritable(object.sections[symbol.section])))
      return std::nullopt;
    return Subject::Variable;
  };
  for (const Symbol& symbol : object.symbols) {
    if (isDescriptor(symbol))
      facts.addDigest({arch, Subject::Kernel, kernelOfDescriptor(symbol.name)}, "descriptor",
                      Descriptor(object, symbol).bytes());
    else if (symbol.isExported() && kindOf(symbol) == Subject::Variable)
      facts.addExport({arch, Subject::Variable, std::string(symbol.name)});
  }
  const auto isContent = [](const Section& section) {
    return (section.flags & llvm::ELF::SHF_ALLOC) != 0 &&
           (section.type == llvm::ELF::SHT_PROGBITS || section.type == llvm::ELF::SHT_NOBITS ||
            section.name.ends_with("_array"));
  };
  addElfFacts(object, {arch, kindOf, isContent, object.type == llvm::ELF::ET_DYN}, facts);
}

}  // namespace

void addFacts(std::string_view bytes, const std::string& name, Facts& facts) {
  if (deviceElfType(bytes) != 0) return addImageFacts(bytes, name, facts);
  if (isBitcode(bytes)) return addBitcodeFacts(bytes, name, "", facts);
  for (const DeviceImage& image : deviceImagesIn(name, {bytes, nullptr})) {
    if (deviceElfType(image.bytes) != 0)
      addImageFacts(image.bytes, name, facts);
    else if (isBitcode(image.bytes))
      addBitcodeFacts(image.bytes, name, image.target, facts);
    else
      facts.addDigest({image.target, Subject::Opaque, "code"}, "contents", image.bytes);
  }
  if (isBundle(bytes))
    if (const Bytes host = hostCodeIn(name, {bytes, nullptr}); isBitcode(host))
      addBitcodeFacts(host, name, "", facts);
  if (elfHeaderOf(bytes).type != llvm::ELF::ET_REL) return;
  const ElfFile object = readElf(name, {bytes, nullptr}, ElfDepth::Sections);
  if (const Section* embedded = object.findSection(".llvm.lto"))
    addBitcodeFacts(embedded->bytes, name, "", facts);
}

// clang puts a hash of the source's id after each of these.
std::string withoutIds(std::string_view text) {
  constexpr size_t kShortestHash = 8;
  std::string plain(text);
  for (const std::string_view mark :
       {"__hip_cuid_", "__hip_fatbin_", "__hip_gpubin_handle_", ".intern.", ".static.", ".anon."}) {
    for (size_t at = 0; (at = plain.find(mark, at)) != std::string::npos;) {
      at += mark.size();
      const size_t length = llvm::StringRef(plain).substr(at).take_while(llvm::isHexDigit).size();
      if (length >= kShortestHash) plain.replace(at, length, "ID");
    }
  }
  return plain;
}

}  // namespace fatlink::amdgpu
