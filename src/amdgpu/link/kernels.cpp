#include "amdgpu/link/kernels.h"

#include "amdgpu/link/hidden_arguments.h"
#include "amdgpu/metadata.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

// By descriptor symbol.
using KernelMetadata = llvm::StringMap<llvm::json::Object>;

KernelMetadata kernelsIn(llvm::json::Object& metadata) {
  KernelMetadata kernels;
  if (llvm::json::Array* entries = metadata.getArray("amdhsa.kernels"))
    for (llvm::json::Value& entry : *entries)
      if (llvm::json::Object* fields = entry.getAsObject())
        if (const auto symbol = fields->getString(".symbol")) kernels[*symbol] = *fields;
  return kernels;
}

void addPrintfFormats(Strings& formats, const llvm::json::Object& metadata) {
  if (const llvm::json::Array* entries = metadata.getArray("amdhsa.printf"))
    for (const llvm::json::Value& entry : *entries)
      if (const auto text = entry.getAsString(); text && !contains(formats, *text))
        formats.push_back(text->str());
}

// A descriptor that holds more than its metadata counts is capping the number of waves.
uint64_t requestedVectorRegisters(const LinkedKernel& kernel, const Processor& processor) {
  const uint64_t held = kernel.fields.vectorRegisters(processor);
  const uint64_t counted =
      std::max<int64_t>(kernel.metadata.getInteger(".vgpr_count").value_or(0), 1);
  return held >= counted + kernel.fields.vectorGranule(processor) ? held : 0;
}

void applyRegisters(LinkedKernel& kernel, const Needs& needs, const Processor& processor) {
  const Registers registers = registersOf(kernel, needs, processor);
  kernel.fields.setRegisters(processor, registers, requestedVectorRegisters(kernel, processor));
  kernel.metadata[".vgpr_count"] = vectorRegisterCount(processor, registers);
  kernel.metadata[".sgpr_count"] = scalarRegisterCount(processor, registers);
  if (processor.agprs != Agprs::None) kernel.metadata[".agpr_count"] = registers.agprs;
}

bool hasTooFewRegisters(const LinkedKernel& kernel, const Needs& needs,
                        const Processor& processor) {
  const auto counted = [&](const char* key) -> uint64_t {
    return kernel.metadata.getInteger(key).value_or(0);
  };
  const Registers reached{needs.vectorRegisters, needs.matrixRegisters};
  return counted(".vgpr_count") < vectorRegisterCount(processor, reached) ||
         counted(".agpr_count") < needs.matrixRegisters ||
         counted(".sgpr_count") < needs.scalarRegisters;
}

void applyStack(LinkedKernel& kernel, const Needs& needs) {
  const bool dynamic = needs.growsStack || needs.recursiveNode;
  kernel.fields.setStack(needs.stack, dynamic);
  kernel.metadata[".private_segment_fixed_size"] = needs.stack;
  kernel.metadata[".uses_dynamic_stack"] = dynamic;
}

}  // namespace

uint64_t LinkedKernel::maxThreads() const {
  return metadata.getInteger(".max_flat_workgroup_size").value_or(plugin::kMostThreads);
}

KernelSet readKernels(const Program& program, const std::vector<KernelEntry>& entries) {
  KernelSet set;
  auto entry = entries.begin();
  for (uint32_t index = 0; index < program.objects().size(); ++index) {
    const Object& object = program.objects()[index];
    llvm::json::Object metadata = readMetadata(object);
    addPrintfFormats(set.printfFormats, metadata);
    KernelMetadata described = kernelsIn(metadata);
    for (; entry != entries.end() && entry->descriptor.object == index; ++entry) {
      const Symbol& symbol = program[entry->descriptor];
      if (!described.contains(symbol.name))
        fail("{}: damaged metadata: it does not describe {}", object.name, symbol.name);
      set.kernels.push_back({*entry, {object, symbol}, std::move(described[symbol.name])});
    }
  }
  return set;
}

Registers registersOf(const LinkedKernel& kernel, const Needs& needs, const Processor& processor) {
  const Registers initial = kernel.fields.initialRegisters(processor);
  return {std::max(initial.vgprs, needs.vectorRegisters), needs.matrixRegisters,
          std::max(initial.sgprs, needs.scalarRegisters)};
}

void applyNeeds(LinkedKernel& kernel, const Needs& needs, uint64_t lds, const Processor& processor,
                bool hasPrintf) {
  // A closed kernel keeps the compiler's figures, unless they fall short, as they can in a cycle.
  if (!kernel.closed || kernel.fields.stack() < needs.stack) applyStack(kernel, needs);
  if (!kernel.closed || hasTooFewRegisters(kernel, needs, processor))
    applyRegisters(kernel, needs, processor);
  if (kernel.closed) return dropCostlyHiddenArguments(kernel.metadata, needs.hidden);
  kernel.fields.setLds(lds);
  kernel.metadata[".group_segment_fixed_size"] = lds;
  kernel.metadata[".max_flat_workgroup_size"] =
      std::min<uint64_t>(kernel.maxThreads(), needs.maxThreads);
  declareHiddenArguments(kernel.metadata, needs.hidden, hasPrintf);
}

llvm::json::Value mergeMetadata(KernelSet set, const Target& target) {
  llvm::json::Array kernels;
  for (LinkedKernel& kernel : set.kernels) kernels.push_back(std::move(kernel.metadata));
  llvm::json::Object metadata{{"amdhsa.kernels", std::move(kernels)},
                              {"amdhsa.target", "amdgcn-amd-amdhsa--" + target.id()},
                              {"amdhsa.version", llvm::json::Array{1, 2}}};
  if (!set.printfFormats.empty()) metadata["amdhsa.printf"] = llvm::json::Array(set.printfFormats);
  return metadata;
}

}  // namespace fatlink::amdgpu
