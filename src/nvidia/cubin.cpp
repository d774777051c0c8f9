#include "nvidia/cubin.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/Regex.h>

#include <cstring>

#include "support/expected.h"
#include "support/text.h"

namespace fatlink::nvidia {
namespace {

enum class Attribute : uint8_t {
  MaxThreads = 0x05,
  RequiredThreads = 0x10,
  FrameSize = 0x11,
  StackSize = 0x12,
  Registers = 0x2f,
  Barriers = 0x4c,
  Annotations = 0x55,
};

// The call graph is a list of pairs. One that starts with 0 says what those after it are.
enum class GraphPart : int32_t { Calls = -1, AddressTaken = -2, IndirectCalls = -3 };

std::vector<uint32_t> wordsOf(std::string_view bytes) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  bytes.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint32_t));
  return words;
}

class CubinReader {
  using Elf = llvm::object::ELF64LEFile;
  using Section = Elf::Elf_Shdr;
  static constexpr uint8_t kEntryMark = 0x10;  // These three are of st_other.
  static constexpr uint8_t kSpaceMask = 0xe0;
  static constexpr uint8_t kSharedSpace = 0x40;
  static constexpr uint8_t kSizedFormat = 4;  // An attribute whose value follows its header.
  static constexpr uint32_t kSpillAnnotation = 1;

 public:
  CubinReader(std::string_view bytes, const std::string& name)
      : name_(name), elf_(unwrap(Elf::create(bytes), name)) {}

  std::map<uint32_t, CubinFunction> read() {
    const auto sections = unwrap(elf_.sections(), name_);
    for (const Section& section : sections)
      if (section.sh_type == llvm::ELF::SHT_SYMTAB_SHNDX)
        largeIndices_ = unwrap(elf_.getSectionContentsAsArray<Elf::Elf_Word>(section), name_);
    for (const Section& section : sections)
      if (section.sh_type == llvm::ELF::SHT_SYMTAB) readSymbols(section);
    for (const Section& section : sections) readSection(section);
    return std::move(functions_);
  }

 private:
  std::string_view contents(const Section& section) const {
    return llvm::toStringRef(unwrap(elf_.getSectionContents(section), name_));
  }

  // Without separate compilation a callee is a part of its kernel, with a name that starts with $.
  void readSymbols(const Section& table) {
    symbols_ = unwrap(elf_.symbols(&table), name_);
    names_ = unwrap(elf_.getStringTableForSymtab(table), name_);
    for (const auto& [index, symbol] : llvm::enumerate(symbols_)) {
      if (symbol.getType() != llvm::ELF::STT_FUNC || !symbol.isDefined()) continue;
      const llvm::StringRef symbolName = unwrap(symbol.getName(names_), name_);
      const uint32_t place = unwrap(elf_.getSectionIndex(symbol, symbols_, largeIndices_), name_);
      if (symbolName.starts_with("$") || !owners_.try_emplace(place, index).second) continue;
      const Section& text = *unwrap(elf_.getSection(place), name_);
      functions_[index] = {.symbol = symbolName,
                           .code = contents(text),
                           .isKernel = (symbol.st_other & kEntryMark) != 0,
                           .isWeak = symbol.getBinding() == llvm::ELF::STB_WEAK,
                           .barriers = static_cast<unsigned>(text.sh_flags >> 20) & 0x1f};
    }
  }

  void readSection(const Section& section) {
    const llvm::StringRef sectionName = unwrap(elf_.getSectionName(section), name_);
    if (sectionName == ".nv.info") return readAttributes(contents(section), nullptr);
    if (sectionName == ".nv.callgraph") return readCallGraph(wordsOf(contents(section)));
    const auto owner = owners_.find(section.sh_info);
    if (owner == owners_.end()) return;
    CubinFunction& function = functions_[owner->second];
    if (sectionName.starts_with(".nv.info."))
      readAttributes(contents(section), &function);
    else if (sectionName.starts_with(".nv.shared."))
      function.sharedMemory = section.sh_size;
    else if (section.sh_type == llvm::ELF::SHT_REL)
      for (const auto& entry : unwrap(elf_.rels(section), name_)) noteReference(function, entry, 0);
    else if (section.sh_type == llvm::ELF::SHT_RELA)
      for (const auto& entry : unwrap(elf_.relas(section), name_))
        noteReference(function, entry, entry.r_addend);
  }

  void noteReference(CubinFunction& function, const Elf::Elf_Rel& entry, int64_t addend) const {
    if (entry.getSymbol(false) >= symbols_.size()) fail("{}: damaged relocation", name_);
    const auto& symbol = symbols_[entry.getSymbol(false)];
    if ((symbol.st_other & kSpaceMask) == kSharedSpace)
      function.sharedReferences.push_back({unwrap(symbol.getName(names_), name_), symbol.st_size,
                                           entry.r_offset, entry.getType(false), addend});
  }

  // `owner` is null for the section of the whole file, whose values start with a symbol's index.
  void readAttributes(std::string_view rest, CubinFunction* owner) {
    struct {
      uint8_t format;
      Attribute attribute;
      uint16_t value;
    } header{};
    while (rest.size() >= sizeof header) {
      std::memcpy(&header, rest.data(), sizeof header);
      rest.remove_prefix(sizeof header);
      std::vector<uint32_t> values{header.value};
      if (header.format == kSizedFormat) {
        if (header.value > rest.size()) fail("{}: damaged .nv.info section", name_);
        values = wordsOf(rest.substr(0, header.value));
        rest.remove_prefix(header.value);
      }
      if (owner != nullptr)
        applyOwn(*owner, header.attribute, values);
      else if (values.size() == 2 && functions_.contains(values[0]))
        applyCommon(functions_[values[0]], header.attribute, values[1]);
    }
  }

  static void applyCommon(CubinFunction& function, Attribute attribute, uint32_t value) {
    if (attribute == Attribute::Registers) function.registers = value;
    if (attribute == Attribute::FrameSize) function.frame = value;
    if (attribute == Attribute::StackSize) function.stack = value;
  }

  static void applyOwn(CubinFunction& function, Attribute attribute,
                       const std::vector<uint32_t>& values) {
    if (attribute == Attribute::Barriers && !values.empty()) function.barriers = values[0];
    if (attribute == Attribute::MaxThreads || attribute == Attribute::RequiredThreads)
      if (values.size() == 3) function.maxThreads = std::max(1U, values[0] * values[1] * values[2]);
    if (attribute == Attribute::Annotations)
      for (size_t i = 0; i < values.size() && values[i] == kSpillAnnotation; i += 2)
        ++function.spills;
  }

  // As in nvlink, an indirect call reaches each function of its prototype whose address is taken.
  void readCallGraph(const std::vector<uint32_t>& words) {
    std::map<uint32_t, std::vector<uint32_t>> targets;
    GraphPart part = GraphPart::Calls;
    for (size_t i = 0; i + 1 < words.size(); i += 2) {
      const auto function = functions_.find(words[i]);
      const uint32_t second = words[i + 1];
      if (words[i] == 0) part = static_cast<GraphPart>(second);
      if (function == functions_.end()) continue;
      std::set<uint32_t>& callees = function->second.callees;
      if (part == GraphPart::Calls && functions_.contains(second)) callees.insert(second);
      if (part == GraphPart::AddressTaken && !function->second.isKernel)
        targets[second].push_back(words[i]);
      if (part == GraphPart::IndirectCalls)
        callees.insert(targets[second].begin(), targets[second].end());
    }
  }

  const std::string& name_;
  Elf elf_;
  Elf::Elf_Sym_Range symbols_;
  llvm::ArrayRef<Elf::Elf_Word> largeIndices_;  // Of sections, where 16 bits are too few.
  llvm::StringRef names_;
  std::map<uint32_t, uint32_t> owners_;  // From a section of code to its function.
  std::map<uint32_t, CubinFunction> functions_;
};

// "__nv_static_4__abc_f" is f: the number is the length of the file's id.
std::string_view withoutFileId(std::string_view symbol) {
  size_t length = 0;
  llvm::StringRef rest = symbol;
  if (!rest.consume_front("__nv_static_") || rest.consumeInteger(10, length)) return symbol;
  return length + 2 < rest.size() ? symbol.substr(symbol.size() - rest.size() + length + 2)
                                  : symbol;
}

}  // namespace

std::map<uint32_t, CubinFunction> readCubinFunctions(std::string_view bytes,
                                                     const std::string& name) {
  return CubinReader(bytes, name).read();
}

std::string readableName(std::string_view symbol) {
  static const llvm::Regex kLocalVariable(R"(^\$__(.*)__[0-9]+$)");
  static const llvm::Regex kFileNamespace("_INTERNAL_[A-Za-z0-9_]+::");
  static const llvm::Regex kCopyNumber(R"(\$[0-9]+$)");
  const std::string plain = symbol.find('$') == std::string_view::npos
                                ? std::string(symbol)
                                : kCopyNumber.sub("", kLocalVariable.sub("\\1", symbol));
  std::string name = demangle(withoutFileId(plain));
  while (name.find("_INTERNAL_") != std::string::npos && kFileNamespace.match(name))
    name = kFileNamespace.sub("", name);
  return name;
}

}  // namespace fatlink::nvidia
