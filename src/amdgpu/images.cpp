#include "amdgpu/images.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/AMDHSAKernelDescriptor.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "amdgpu/containers.h"
#include "amdgpu/object.h"
#include "amdgpu/occupancy.h"
#include "link_record.h"
#include "support/expected.h"

namespace fatlink::amdgpu {
namespace {

constexpr unsigned kRegisterBytes = 4;

// Without the suffix by which clang tells one file's statics from another's.
std::string readableName(std::string_view symbol) {
  static const llvm::Regex kFileId(R"((\.|__)(intern|static|anon)(\.|__)[0-9a-zA-Z_]+$)");
  return demangle(kFileId.sub("", symbol));
}

// One kernel's entry in a metadata note.
class NoteEntry {
 public:
  explicit NoteEntry(llvm::msgpack::DocNode node) : map_(node.getMap()) {}

  std::string text(llvm::StringRef key) {
    return map_[key].isString() ? map_[key].getString().str() : "";
  }

  uint64_t number(llvm::StringRef key) {
    const llvm::msgpack::DocNode& node = map_[key];
    if (node.isEmpty()) return 0;
    if (node.getKind() == llvm::msgpack::Type::Boolean) return node.getBool() ? 1 : 0;
    return node.getKind() == llvm::msgpack::Type::UInt ? node.getUInt() : 0;
  }

 private:
  llvm::msgpack::MapDocNode map_;
};

// Turns a link's record into the image's call graph, without its nodes for indirect calls.
class RecordImporter {
 public:
  RecordImporter(const LinkRecord& record, Image& image) : record_(record), image_(image) {}

  void run() {
    for (const RecordedVariable& variable : record_.variables)
      image_.variables.push_back(
          {variable.name.empty() ? "(the kernel's own variables)" : readableName(variable.name),
           variable.address, variable.size, variable.size == 0});
    uint32_t count = 0;
    for (const RecordedFunction& function : record_.functions)
      indices_.push_back(function.name.empty() ? 0 : count++);
    for (Kernel& kernel : image_.kernels) kernels_[kernel.symbol] = &kernel;
    for (const RecordedFunction& function : record_.functions)
      if (!function.name.empty()) add(function);
  }

 private:
  void add(const RecordedFunction& from) {
    Function function{.symbol = from.name,
                      .name = readableName(from.name),
                      .own = {.registers = from.vectorRegisters,
                              .accumulationRegisters = from.matrixRegisters,
                              .scalarRegisters = from.scalarRegisters,
                              .spills = from.spillBytes / kRegisterBytes,
                              .stack = from.frameBytes,
                              .codeSize = from.codeBytes},
                      .isKernel = from.isKernel,
                      .allocatesStack = from.growsStack,
                      .callees = calleesOf(from),
                      .variables = from.variables};
    if (const auto found = kernels_.find(from.name); from.isKernel && found != kernels_.end()) {
      found->second->function = image_.functions.size();
      function.own.spills = found->second->usage.spills;
      function.own.scalarSpills = found->second->usage.scalarSpills;
    }
    image_.functions.push_back(std::move(function));
  }

  std::vector<uint32_t> calleesOf(const RecordedFunction& caller) const {
    std::vector<uint32_t> callees;
    for (const uint32_t callee : caller.callees) {
      const RecordedFunction& node = record_.functions[callee];
      for (const uint32_t target : node.name.empty() ? node.callees : std::vector{callee})
        if (!record_.functions[target].name.empty()) callees.push_back(indices_[target]);
    }
    return callees;
  }

  const LinkRecord& record_;
  Image& image_;
  std::vector<uint32_t> indices_;
  std::unordered_map<std::string_view, Kernel*> kernels_;
};

class CodeObjectImage {
  using Elf = llvm::object::ELF64LEFile;

 public:
  CodeObjectImage(std::string_view bytes, const std::string& name, const Launch& launch)
      : name_(name),
        launch_(launch),
        elf_(unwrap(Elf::create(bytes), name)),
        target_(Target::ofElfFlags(elf_.getHeader().e_flags)),
        image_{"AMD",
               target_.id(),
               name,
               elf_.getHeader().e_type == llvm::ELF::ET_REL ? ImageKind::Object : ImageKind::Linked,
               bytes.size(),
               true} {}

  Image read() {
    if (elf_.getHeader().e_ident[llvm::ELF::EI_ABIVERSION] < llvm::ELF::ELFABIVERSION_AMDGPU_HSA_V4)
      fail("{}: has a code object older than version 4, which fatlink cannot read", name_);
    const auto sections = unwrap(elf_.sections(), name_);
    for (const auto& section : sections)
      if (section.sh_type == llvm::ELF::SHT_SYMTAB || section.sh_type == llvm::ELF::SHT_DYNSYM)
        readSymbols(section);
    for (const auto& section : sections)
      if (section.sh_type == llvm::ELF::SHT_NOTE) readNotes(section);
    for (const auto& section : sections)
      if (unwrap(elf_.getSectionName(section), name_) == llvm::StringRef(kLinkRecordSection))
        RecordImporter(decodeLinkRecord(contents(section), name_), image_).run();
    return std::move(image_);
  }

 private:
  std::string_view contents(const Elf::Elf_Shdr& section) const {
    return llvm::toStringRef(unwrap(elf_.getSectionContents(section), name_));
  }

  void readSymbols(const Elf::Elf_Shdr& table) {
    const llvm::StringRef names = unwrap(elf_.getStringTableForSymtab(table), name_);
    for (const auto& symbol : unwrap(elf_.symbols(&table), name_))
      if (symbol.isDefined()) symbols_[unwrap(symbol.getName(names), name_)] = &symbol;
  }

  const Elf::Elf_Sym& symbolNamed(const std::string& symbol) const {
    const auto found = symbols_.find(symbol);
    if (found == symbols_.end())
      fail("{}: the metadata names '{}', which is missing", name_, symbol);
    return *found->second;
  }

  void readNotes(const Elf::Elf_Shdr& section) {
    llvm::Error error = llvm::Error::success();
    std::vector<llvm::StringRef> documents;
    for (const auto& note : elf_.notes(section, error))
      if (note.getType() == llvm::ELF::NT_AMDGPU_METADATA)
        documents.push_back(note.getDescAsStringRef(section.sh_addralign));
    check(std::move(error), name_);
    for (const llvm::StringRef document : documents) readMetadata(document);
  }

  void readMetadata(llvm::StringRef bytes) {
    llvm::msgpack::Document document;
    if (!document.readFromBlob(bytes, /*Multi=*/false) || !document.getRoot().isMap())
      fail("{}: damaged metadata", name_);
    llvm::msgpack::DocNode kernels = document.getRoot().getMap()["amdhsa.kernels"];
    if (!kernels.isArray()) return;
    for (const llvm::msgpack::DocNode& node : kernels.getArray()) {
      if (!node.isMap()) fail("{}: damaged metadata", name_);
      addKernel(NoteEntry(node));
    }
  }

  // The entry's .name may lack the suffix that the symbols of a static kernel have.
  void addKernel(NoteEntry entry) {
    const std::string descriptor = entry.text(".symbol");
    const std::string symbol = descriptor.substr(0, descriptor.rfind(".kd"));
    Kernel kernel{.symbol = symbol,
                  .name = readableName(symbol),
                  .usage = {.registers = entry.number(".vgpr_count"),
                            .accumulationRegisters = entry.number(".agpr_count"),
                            .scalarRegisters = entry.number(".sgpr_count"),
                            .spills = entry.number(".vgpr_spill_count"),
                            .scalarSpills = entry.number(".sgpr_spill_count"),
                            .stack = entry.number(".private_segment_fixed_size"),
                            .sharedMemory = entry.number(".group_segment_fixed_size"),
                            .codeSize = symbolNamed(symbol).st_size},
                  .unboundedStack = entry.number(".uses_dynamic_stack") != 0};
    if (const Processor* processor = findProcessor(target_.processor))
      kernel.occupancy = occupancyOf(*processor, demandOf(*processor, entry), launch_);
    image_.kernels.push_back(std::move(kernel));
  }

  uint32_t firstResourceWord(const std::string& descriptor) const {
    const Elf::Elf_Sym& symbol = symbolNamed(descriptor);
    const Elf::Elf_Shdr& section = *unwrap(elf_.getSection(symbol.st_shndx), name_);
    const std::string_view bytes = contents(section);
    const uint64_t offset = symbol.st_value - section.sh_addr;
    llvm::amdhsa::kernel_descriptor_t fields{};
    if (bytes.size() < sizeof fields || offset > bytes.size() - sizeof fields)
      fail("{}: damaged descriptor '{}'", name_, descriptor);
    std::memcpy(&fields, bytes.data() + offset, sizeof fields);
    return fields.compute_pgm_rsrc1;
  }

  Demand demandOf(const Processor& processor, NoteEntry& entry) const {
    using namespace llvm::amdhsa;
    const uint32_t word = firstResourceWord(entry.text(".symbol"));
    const unsigned waveSize = entry.number(".wavefront_size") == 32 ? 32 : 64;
    const unsigned granule = waveSize == 32 || processor.agprs == Agprs::SharedFile ? 8 : 4;
    const unsigned maxThreads = entry.number(".max_flat_workgroup_size");
    return {.vgprs = ((word & COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT) + 1) * granule,
            .sgprs = static_cast<unsigned>(entry.number(".sgpr_count")),
            .lds = entry.number(".group_segment_fixed_size"),
            .waveSize = waveSize,
            .pairsComputeUnits = (word & COMPUTE_PGM_RSRC1_GFX10_PLUS_WGP_MODE) != 0,
            .maxThreads = std::clamp(maxThreads, 1U, 1024U)};
  }

  const std::string& name_;
  const Launch& launch_;
  Elf elf_;
  Target target_;
  Image image_;
  std::unordered_map<std::string_view, const Elf::Elf_Sym*> symbols_;
};

// An object from fatlink, or from LLVM 23, says what each of its functions needs.
void addSummarisedFunctions(Image& image, std::string_view bytes) {
  const Object object = readElfObject(image.origin, bytes);
  std::optional<Summary> summary = readPluginSummary(object);
  if (!summary) summary = readLlvmSummary(object);
  if (!summary) return;
  std::unordered_set<std::string_view> kernels;
  for (const Kernel& kernel : image.kernels) kernels.insert(kernel.symbol);
  for (const FunctionFacts& facts : summary->functions) {
    const Symbol& symbol = object.symbols[facts.symbol];
    image.functions.push_back({.symbol = std::string(symbol.name),
                               .name = readableName(symbol.name),
                               .own = {.registers = facts.vgprs,
                                       .accumulationRegisters = facts.agprs,
                                       .scalarRegisters = facts.sgprs,
                                       .spills = facts.spills / kRegisterBytes,
                                       .stack = facts.frame,
                                       .codeSize = symbol.size},
                               .isKernel = kernels.contains(symbol.name),
                               .allocatesStack = facts.growsStack});
  }
}

Image elfImage(std::string_view bytes, const std::string& name, const Launch& launch) {
  Image image = CodeObjectImage(bytes, name, launch).read();
  if (image.kind == ImageKind::Object) addSummarisedFunctions(image, bytes);
  return image;
}

Image bitcodeImage(const std::string& arch, const std::string& name, size_t size) {
  return {"AMD", arch, name, ImageKind::Intermediate, size, true};
}

}  // namespace

std::vector<Image> inspectImages(std::string_view bytes, const std::string& name,
                                 const Launch& launch) {
  if (deviceElfType(bytes) != 0) return {elfImage(bytes, name, launch)};
  if (bytes.starts_with("BC\xc0\xde") && bytes.find("amdgcn-amd-") != std::string_view::npos)
    return {bitcodeImage("amdgcn", name, bytes.size())};
  std::vector<Image> images;
  for (const DeviceImage& image : deviceImagesIn(name, bytes))
    images.push_back(deviceElfType(image.bytes) != 0
                         ? elfImage(image.bytes, name, launch)
                         : bitcodeImage(image.target, name, image.bytes.size()));
  return images;
}

}  // namespace fatlink::amdgpu
