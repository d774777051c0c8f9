#include "amdgpu/inspection.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "amdgpu/containers.h"
#include "amdgpu/descriptor.h"
#include "amdgpu/metadata.h"
#include "amdgpu/occupancy.h"
#include "link_record.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

constexpr unsigned kRegisterBytes = 4;

// Without the suffix by which clang tells one file's statics from another's.
std::string readableName(std::string_view symbol) {
  static const llvm::Regex kFileId(R"((\.|__)(intern|static|anon)(\.|__)[0-9a-zA-Z_]+$)");
  return demangle(kFileId.sub("", symbol));
}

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

// Reads kernels from their entries in the metadata, and from their descriptors.
class KernelReader {
 public:
  KernelReader(const Object& object, const Launch& launch)
      : object_(object),
        launch_(launch),
        processor_(findProcessor(Target::ofElfFlags(object.flags).processor)) {
    for (const Symbol& symbol : object.symbols)
      if (symbol.place == Symbol::Place::Section) symbols_[symbol.name] = &symbol;
  }

  std::vector<Kernel> readAll() const {
    std::vector<Kernel> kernels;
    for (const llvm::json::Object& note : readMetadataNotes(object_))
      if (const llvm::json::Array* entries = note.getArray("amdhsa.kernels"))
        for (const llvm::json::Value& entry : *entries) {
          if (entry.getAsObject() == nullptr) fail("{}: damaged metadata", object_.name);
          kernels.push_back(read(*entry.getAsObject()));
        }
    return kernels;
  }

 private:
  const Symbol& symbolNamed(std::string_view name) const {
    const auto found = symbols_.find(name);
    if (found == symbols_.end())
      fail("{}: the metadata names '{}', which is missing", object_.name, name);
    return *found->second;
  }

  // The entry's .name may lack the suffix that the symbols of a static kernel have.
  Kernel read(const llvm::json::Object& entry) const {
    const auto number = [&](llvm::StringRef key) -> uint64_t {
      return entry.getInteger(key).value_or(0);
    };
    const std::string_view descriptor = entry.getString(".symbol").value_or("");
    const std::string symbol(descriptor.substr(0, descriptor.rfind(kDescriptorSuffix)));
    Kernel kernel{.symbol = symbol,
                  .name = readableName(symbol),
                  .usage = {.registers = number(".vgpr_count"),
                            .accumulationRegisters = number(".agpr_count"),
                            .scalarRegisters = number(".sgpr_count"),
                            .spills = number(".vgpr_spill_count"),
                            .scalarSpills = number(".sgpr_spill_count"),
                            .stack = number(".private_segment_fixed_size"),
                            .sharedMemory = number(".group_segment_fixed_size"),
                            .codeSize = symbolNamed(symbol).size},
                  .unboundedStack = entry.getBoolean(".uses_dynamic_stack").value_or(false)};
    if (processor_ != nullptr)
      kernel.occupancy =
          occupancy(Descriptor(object_, symbolNamed(descriptor)), kernel.usage,
                    std::clamp<uint64_t>(number(".max_flat_workgroup_size"), 1, 1024));
    return kernel;
  }

  Occupancy occupancy(const Descriptor& descriptor, const Usage& usage, unsigned maxThreads) const {
    const Demand demand{.vgprs = descriptor.vectorRegisters(*processor_),
                        .sgprs = usage.scalarRegisters,
                        .lds = usage.sharedMemory,
                        .waveSize = descriptor.waveSize(),
                        .pairsComputeUnits = descriptor.usesWgpMode(),
                        .maxThreads = maxThreads};
    return occupancyOf(*processor_, demand, launch_);
  }

  const Object& object_;
  const Launch& launch_;
  const Processor* processor_;
  std::unordered_map<std::string_view, const Symbol*> symbols_;
};

// An object from fatlink, or from LLVM 23, says what each of its functions needs.
void addSummarisedFunctions(Image& image, const Object& object) {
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
  const Object object = readElfObject(name, bytes);
  if (object.codeObjectVersion < 4)
    fail("{}: has a code object older than version 4, which fatlink cannot read", name);
  Image image{
      .vendor = "AMD",
      .arch = Target::ofElfFlags(object.flags).id(),
      .origin = name,
      .kind = deviceElfType(bytes) == llvm::ELF::ET_REL ? ImageKind::Object : ImageKind::Linked,
      .size = bytes.size(),
      .hasEveryFigure = true,
      .kernels = KernelReader(object, launch).readAll()};
  if (image.kind == ImageKind::Object)
    addSummarisedFunctions(image, object);
  else if (const Section* record = object.findSection(kLinkRecordSection))
    RecordImporter(decodeLinkRecord(record->bytes, name), image).run();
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
