#include "nvidia/inspection.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/call_graph.h"
#include "nvidia/container/device_file.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/container/unpack.h"
#include "nvidia/cubin.h"
#include "nvidia/elf.h"
#include "nvidia/link/shared_map.h"
#include "nvidia/occupancy.h"
#include "support/error.h"

namespace fatlink::nvidia {
namespace {

class CubinImage {
 public:
  CubinImage(std::string_view bytes, const std::string& name, const Launch& launch)
      : bytes_(bytes),
        launch_(launch),
        functions_(readCubinFunctions(bytes, name)),
        image_{"NVIDIA", "sm_" + processorOfCubin(bytes), name,
               elfKindOf(bytes) == ElfKind::LinkedCubin ? ImageKind::Linked : ImageKind::Object,
               bytes.size()},
        processor_(std::strtoul(image_.arch.c_str() + std::strlen("sm_"), nullptr, 10)) {}

  Image read() {
    for (const auto& [index, function] : functions_) nodes_.emplace(index, nodes_.size());
    for (const auto& [index, function] : functions_) add(function);
    addVariables();
    addGlobals();
    for (const Kernel& kernel : image_.kernels) settleOwnRegisters(kernel);
    return std::move(image_);
  }

 private:
  void add(const CubinFunction& from) {
    Function function{.symbol = std::string(from.symbol),
                      .name = readableName(from.symbol),
                      .own = {.registers = from.registers,
                              .spills = from.spills,
                              .stack = from.frame,
                              .codeSize = from.code.size()},
                      .isKernel = from.isKernel};
    for (const uint32_t callee : from.callees) function.callees.push_back(nodes_.at(callee));
    if (from.isKernel) addKernel(from, function);
    image_.functions.push_back(std::move(function));
  }

  void addKernel(const CubinFunction& from, const Function& body) {
    Kernel kernel{.symbol = body.symbol,
                  .name = body.name,
                  .usage = body.own,
                  .unboundedStack = from.stack == kUnboundedStack,
                  .occupancy = occupancy(from),
                  .function = image_.functions.size()};
    if (from.stack && !kernel.unboundedStack) kernel.usage.stack = *from.stack;
    kernel.usage.sharedMemory = from.sharedMemory;
    image_.kernels.push_back(std::move(kernel));
  }

  // From sm_90 on, the size of a linked kernel's shared memory counts the reserved part, which
  // comes first. The addresses in instructions start after it.
  uint64_t reservedInSize() const {
    const bool counted = processor_ >= 90 && image_.kind == ImageKind::Linked;
    return counted ? reservedSharedMemory(processor_) : 0;
  }

  std::optional<Occupancy> occupancy(const CubinFunction& kernel) const {
    const uint64_t shared = kernel.sharedMemory - std::min(kernel.sharedMemory, reservedInSize());
    return occupancyOf(processor_, {kernel.registers, shared, kernel.barriers, kernel.maxThreads},
                       launch_);
  }

  void addVariables() {
    std::map<std::string_view, Function*> bySymbol;
    for (Function& function : image_.functions) bySymbol[function.symbol] = &function;
    for (MappedVariable& mapped : readSharedMap(bytes_, image_.origin)) {
      if (mapped.variable.address) *mapped.variable.address += reservedInSize();
      for (const std::string& user : mapped.users)
        if (const auto found = bySymbol.find(user); found != bySymbol.end())
          found->second->variables.push_back(image_.variables.size());
      image_.variables.push_back(mapped.variable);
    }
  }

  // A cubin keeps constants among its variables. One that starts as zero is no constant, and an
  // initialised one inside a function nearly always is.
  void addGlobals() {
    const ElfFile file = readElf(image_.origin, {bytes_, nullptr});
    for (const Symbol& symbol : file.symbols) {
      if (!isVariable(symbol) ||
          (symbol.isLocal && !startsWithAny(symbol.name, {"__nv_static_", "_ZZ"})))
        continue;
      const std::string name = readableName(symbol.name);
      if (startsWithAny(name, {"__", ".", "cuda::", "thrust::", "cub::", "cooperative_groups::",
                               "cudart", "CNPRT_"}) ||
          startsWithAny(symbol.name, {"_ZT", "_ZGV"}) ||
          symbol.name.find("cuda_device_runtime") != std::string_view::npos)
        continue;
      const std::string_view section = file.sections[symbol.section].name;
      const bool isInFunction = symbol.name.find("_ZZ") != std::string_view::npos;
      image_.globals.push_back(
          {std::string(symbol.name), name, symbol.isWeak,
           section == ".nv.global" || (section == ".nv.global.init" && !isInFunction)});
    }
  }

  // nvlink overwrites a kernel's own count. It is the cause only if no callee has that many.
  void settleOwnRegisters(const Kernel& kernel) {
    Function& body = image_.functions[*kernel.function];
    if (body.callees.empty() || image_.kind != ImageKind::Linked) return;
    body.own.registers = 0;
    if (std::ranges::none_of(Reach(image_.functions, *kernel.function).order, [&](uint32_t each) {
          return image_.functions[each].own.registers >= kernel.usage.registers;
        }))
      body.own.registers = kernel.usage.registers;
  }

  std::string_view bytes_;
  const Launch& launch_;
  std::map<uint32_t, CubinFunction> functions_;
  std::map<uint32_t, uint32_t> nodes_;  // From a symbol's index to its function's.
  Image image_;
  unsigned processor_;
};

Image imageOfEntry(const Entry& entry, const std::string& name, const Launch& launch) {
  if (entry.kind == EntryKind::Cubin) return CubinImage(unpack(entry, name), name, launch).read();
  const char* prefix = entry.kind == EntryKind::LtoIr ? "lto" : "compute";
  return {"NVIDIA", format("{}_{}{}", prefix, entry.processor, entry.suffix), name,
          ImageKind::Intermediate, entry.payload.size()};
}

}  // namespace

std::vector<Image> inspectImages(std::string_view bytes, const std::string& name,
                                 const Launch& launch) {
  const std::string_view code = readDeviceFile(bytes, name).code;
  const ElfKind kind = elfKindOf(code);
  if (kind != ElfKind::None && kind != ElfKind::Host)
    return {CubinImage(code, name, launch).read()};
  std::vector<Image> images;
  for (const std::string_view fatBinary : fatBinariesIn(code, name))
    for (const Container& container : readContainers(fatBinary, name))
      for (const Entry& entry : container.entries)
        images.push_back(imageOfEntry(entry, name, launch));
  return images;
}

}  // namespace fatlink::nvidia
