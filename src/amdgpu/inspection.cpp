#include "amdgpu/inspection.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "amdgpu/container/containers.h"
#include "amdgpu/descriptor.h"
#include "amdgpu/metadata.h"
#include "amdgpu/occupancy.h"
#include "core/link_record.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

// Without the suffixes by which clang tells one file's statics from another's, and the plugin a
// function from its private copies.
std::string readableName(std::string_view symbol) {
  static const llvm::Regex kFileId(R"((\.|__)(intern|static|anon)(\.|__)[0-9a-zA-Z_]+$)");
  static const llvm::Regex kCopy(R"((\.[0-9]+)?\.private(\.[0-9]+)?$)");
  return demangle(kFileId.sub("", kCopy.sub("", symbol)));
}

// Makes a link's record the image's call graph, without its nodes for indirect calls.
void addRecord(Image& image, const LinkRecord& record) {
  image.variables = record.variables;
  for (SharedVariable& variable : image.variables)
    variable.name =
        variable.name.empty() ? "(the kernel's own variables)" : readableName(variable.name);
  std::unordered_map<std::string_view, Kernel*> kernels;
  for (Kernel& kernel : image.kernels) kernels[kernel.symbol] = &kernel;
  std::vector<uint32_t> indices;
  for (const Function& recorded : record.functions) {
    indices.push_back(image.functions.size());
    if (recorded.symbol.empty()) continue;
    Function& function = image.functions.emplace_back(recorded);
    function.name = readableName(function.symbol);
    const auto kernel = kernels.find(function.symbol);
    if (!function.isKernel || kernel == kernels.end()) continue;
    kernel->second->function = indices.back();
    function.own.spills = kernel->second->usage.spills;
    function.own.scalarSpills = kernel->second->usage.scalarSpills;
  }
  for (Function& function : image.functions) {
    for (const uint32_t callee : std::exchange(function.callees, {})) {
      const Function& node = record.functions[callee];
      for (const uint32_t target : node.symbol.empty() ? node.callees : std::vector{callee})
        if (!record.functions[target].symbol.empty()) function.callees.push_back(indices[target]);
    }
  }
}

std::vector<Kernel> kernelsOf(const Object& object, const Launch& launch) {
  const Processor* processor = findProcessor(Target::ofElfFlags(object.flags).processor);
  std::unordered_map<std::string_view, const Symbol*> symbols;
  for (const Symbol& symbol : object.symbols)
    if (symbol.place == Symbol::Place::Section) symbols[symbol.name] = &symbol;
  const auto symbolNamed = [&](std::string_view name) -> const Symbol& {
    if (!symbols.contains(name))
      fail("{}: the metadata names '{}', which is missing", object.name, name);
    return *symbols[name];
  };

  std::vector<Kernel> kernels;
  Metadata metadata;
  for (const MetadataMap& entry : metadata.read(object)) {
    // The entry's .name may lack the suffix that the symbols of a static kernel have.
    const std::string_view descriptor = textIn(entry, ".symbol");
    const std::string symbol = kernelOfDescriptor(descriptor);
    Kernel kernel{.symbol = symbol,
                  .name = readableName(symbol),
                  .usage = {.registers = numberIn(entry, ".vgpr_count"),
                            .agprs = numberIn(entry, ".agpr_count"),
                            .scalarRegisters = numberIn(entry, ".sgpr_count"),
                            .spills = numberIn(entry, ".vgpr_spill_count"),
                            .scalarSpills = numberIn(entry, ".sgpr_spill_count"),
                            .stack = numberIn(entry, ".private_segment_fixed_size"),
                            .sharedMemory = numberIn(entry, ".group_segment_fixed_size"),
                            .codeSize = symbolNamed(symbol).size},
                  .unboundedStack = numberIn(entry, ".uses_dynamic_stack") != 0};
    if (processor != nullptr)
      kernel.occupancy = occupancyOf(
          *processor, Descriptor(object, symbolNamed(descriptor)), kernel.usage.scalarRegisters,
          std::clamp<uint64_t>(numberIn(entry, ".max_flat_workgroup_size"), 1, 1024), launch);
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

// An object from fatlink, or from LLVM 23, says what each of its functions needs.
void addSummarisedFunctions(Image& image, const Object& object) {
  std::optional<Summary> summary = readPluginSummary(object);
  if (!summary) summary = readLlvmSummary(object);
  if (!summary) return;
  std::unordered_set<std::string_view> kernels;
  for (const Kernel& kernel : image.kernels) kernels.insert(kernel.symbol);
  for (const FunctionFacts& facts : summary->functions) {
    Function& function = image.functions.emplace_back(functionOf(object, facts));
    function.name = readableName(function.symbol);
    function.isKernel = kernels.contains(function.symbol);
  }
}

// Virtual tables, type information and the runtime's own variables are nobody's to set. lld has
// made hidden symbols local.
bool isUsersVariable(const Symbol& symbol) {
  return symbol.isDefined() && symbol.type == llvm::ELF::STT_OBJECT && !isDescriptor(symbol) &&
         !startsWithAny(symbol.name, {"__", "_ZT", "_ZGV", "_DYNAMIC", "llvm."}) &&
         (!symbol.isLocal || symbol.isHidden ||
          symbol.name.find(".static.") != std::string_view::npos);
}

Image elfImage(std::string_view bytes, const std::string& name, const Launch& launch) {
  const Object object = readElfObject(name, {bytes, nullptr});
  if (object.codeObjectVersion < 4)
    fail("{}: has a code object older than version 4, which fatlink cannot read", name);
  Image image{
      .vendor = "AMD",
      .arch = Target::ofElfFlags(object.flags).id(),
      .origin = name,
      .kind = deviceElfType(bytes) == llvm::ELF::ET_REL ? ImageKind::Object : ImageKind::Linked,
      .size = bytes.size(),
      .hasEveryFigure = true,
      .kernels = kernelsOf(object, launch)};
  for (const Symbol& symbol : object.symbols)
    if (isUsersVariable(symbol))
      image.globals.push_back({std::string(symbol.name), readableName(symbol.name), symbol.isWeak,
                               isWritable(object.sections[symbol.section])});
  if (image.kind == ImageKind::Object)
    addSummarisedFunctions(image, object);
  else if (const Section* record = object.findSection(kLinkRecordSection))
    addRecord(image, decodeLinkRecord(record->bytes, name));
  return image;
}

Image bitcodeImage(const std::string& arch, const std::string& name, size_t size) {
  return {"AMD", arch, name, ImageKind::Intermediate, size, true};
}

}  // namespace

std::vector<Image> inspectImages(std::string_view bytes, const std::string& name,
                                 const Launch& launch) {
  if (deviceElfType(bytes) != 0) return {elfImage(bytes, name, launch)};
  if (bytes.starts_with("BC\xc0\xde") && bytes.find("-amd-amdhsa") != std::string_view::npos)
    return {bitcodeImage("amdgcn", name, bytes.size())};
  std::vector<Image> images;
  for (const DeviceImage& image : deviceImagesIn(name, {bytes, nullptr}))
    images.push_back(deviceElfType(image.bytes) != 0
                         ? elfImage(image.bytes, name, launch)
                         : bitcodeImage(image.target, name, image.bytes.size()));
  return images;
}

}  // namespace fatlink::amdgpu
