#include "amdgpu/object.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>

#include <algorithm>

#include "support/expected.h"

namespace fatlink::amdgpu {
namespace {

class ObjectReader {
  using File = llvm::object::ELF64LEFile;
  using Header = File::Elf_Shdr;

 public:
  explicit ObjectReader(Object& object)
      : object_(object),
        file_(ok(File::create({object.bytes.data(), object.bytes.size()}))),
        headers_(ok(file_.sections())) {}

  void read() {
    object_.flags = file_.getHeader().e_flags;
    object_.codeObjectVersion = file_.getHeader().e_ident[llvm::ELF::EI_ABIVERSION] + 2;
    for (const Header& header : headers_) readSection(header);
    for (const Header& header : headers_)
      if (header.sh_type == llvm::ELF::SHT_SYMTAB) readSymbols(header);
    for (const Header& header : headers_)
      if (header.sh_type == llvm::ELF::SHT_DYNSYM && object_.symbols.empty()) readSymbols(header);
    if (file_.getHeader().e_type != llvm::ELF::ET_REL) return;
    for (const Header& header : headers_) {
      if (header.sh_type == llvm::ELF::SHT_RELA) readRelocations(header);
      if (header.sh_type == llvm::ELF::SHT_GROUP) readGroup(header);
      require(header.sh_type != llvm::ELF::SHT_REL && header.sh_type != llvm::ELF::SHT_CREL,
              "its relocations are not of the RELA kind");
    }
  }

 private:
  template <class T>
  T ok(llvm::Expected<T> value) const {
    if (!value) require(false, llvm::toString(value.takeError()));
    return std::move(*value);
  }

  void require(bool condition, std::string_view otherwise) const {
    if (!condition) fail("{}: damaged object: {}", object_.name, otherwise);
  }

  void readSection(const Header& header) {
    Section section{ok(file_.getSectionName(header)), header.sh_type, header.sh_flags};
    if (header.sh_type != llvm::ELF::SHT_NOBITS && header.sh_type != llvm::ELF::SHT_NULL)
      section.bytes = llvm::toStringRef(ok(file_.getSectionContents(header)));
    object_.sections.push_back(std::move(section));
  }

  void readSymbols(const Header& table) {
    require(object_.symbols.empty(), "it has two symbol tables");
    const llvm::StringRef names = ok(file_.getStringTableForSymtab(table));
    llvm::ArrayRef<File::Elf_Word> wideIndices;
    for (const Header& header : headers_)
      if (header.sh_type == llvm::ELF::SHT_SYMTAB_SHNDX)
        wideIndices = ok(file_.getSHNDXTable(header));
    const auto entries = ok(file_.symbols(&table));
    for (const auto& entry : entries) {
      Symbol symbol{.name = ok(entry.getName(names)),
                    .section = ok(file_.getSectionIndex(entry, entries, wideIndices)),
                    .value = entry.st_value,
                    .size = entry.st_size,
                    .isLocal = entry.getBinding() == llvm::ELF::STB_LOCAL,
                    .isWeak = entry.getBinding() == llvm::ELF::STB_WEAK,
                    .isHidden = entry.getVisibility() == llvm::ELF::STV_HIDDEN,
                    .isFunction = entry.getType() == llvm::ELF::STT_FUNC};
      require(symbol.section < object_.sections.size(), "a symbol is in no section");
      symbol.value -= headers_[symbol.section].sh_addr;
      symbol.place = symbol.section != 0                           ? Symbol::Place::Section
                     : entry.isUndefined()                         ? Symbol::Place::Undefined
                     : entry.st_shndx == llvm::ELF::SHN_AMDGPU_LDS ? Symbol::Place::Lds
                                                                   : Symbol::Place::Absolute;
      object_.symbols.push_back(symbol);
    }
  }

  void readRelocations(const Header& table) {
    require(table.sh_info < object_.sections.size(), "relocations are for no section");
    std::vector<Relocation>& relocations = object_.sections[table.sh_info].relocations;
    for (const auto& entry : ok(file_.relas(table))) {
      require(entry.getSymbol(false) < object_.symbols.size(), "a relocation has no symbol");
      relocations.push_back(
          {entry.r_offset, entry.getSymbol(false), entry.getType(false), entry.r_addend});
    }
    std::ranges::stable_sort(relocations, {}, &Relocation::offset);
  }

  void readGroup(const Header& group) {
    const auto words = ok(file_.getSectionContentsAsArray<File::Elf_Word>(group));
    require(!words.empty() && group.sh_info < object_.symbols.size(), "a group has no name");
    if ((words.front() & llvm::ELF::GRP_COMDAT) == 0) return;
    for (const uint32_t member : words.drop_front()) {
      require(member < object_.sections.size(), "a group's member is no section");
      object_.sections[member].group = object_.symbols[group.sh_info].name;
    }
  }

  Object& object_;
  File file_;
  File::Elf_Shdr_Range headers_;
};

}  // namespace

const Section* Object::findSection(std::string_view sectionName) const {
  const auto found = std::ranges::find(sections, sectionName, &Section::name);
  return found == sections.end() ? nullptr : &*found;
}

unsigned deviceElfType(std::string_view bytes) {
  llvm::ELF::Elf64_Ehdr header;
  if (bytes.size() < sizeof header || !bytes.starts_with("\177ELF\2\1")) return 0;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header.e_machine == llvm::ELF::EM_AMDGPU ? header.e_type : 0;
}

Object readElfObject(const std::string& name, std::string_view bytes) {
  Object object;
  object.name = name;
  object.bytes.assign(bytes.begin(), bytes.end());
  ObjectReader(object).read();
  return object;
}

Object readObject(const std::string& name, std::string_view bytes) {
  Object object = readElfObject(name, bytes);
  std::optional<Summary> summary = readPluginSummary(object);
  if (!summary) summary = readLlvmSummary(object);
  if (!summary)
    fail(
        "{}: this object does not say what its code needs\n"
        "  compile its source with 'fatlink compile' or with -fgpu-rdc",
        name);
  object.summary = std::move(*summary);
  return object;
}

}  // namespace fatlink::amdgpu
