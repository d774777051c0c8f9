// Writes the object that holds the fat binary.
//
// A host half made with -fgpu-rdc registers its own kernels. It finds the fat binary through
// __hip_fatbin_<id>, and shares the runtime's handle with its fellows through
// __hip_gpubin_handle_<id>. One object defines these for every id, over one image and one handle.
// Those of archive members are weak: two libraries may use one third party's archive, and then each
// member registers with the first library that the linker meets.
#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/xxhash.h>

#include <map>
#include <set>

#include "amdgpu/container/containers.h"
#include "amdgpu/container/registrar.h"
#include "amdgpu/steps.h"
#include "elf/host_object.h"
#include "elf/writer.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kImagePrefix = "__hip_fatbin";
constexpr std::string_view kHandlePrefix = "__hip_gpubin_handle";
constexpr std::string_view kOwnImagePrefix = "__fatlink_image_";

// What the host halves ask of the object that holds their device code.
struct HostNeeds {
  std::map<std::string, bool> undefined;  // To whether only archive members refer to it.
  std::vector<OffloadEntry> entries;
  std::map<std::string, std::string> registered;  // Device symbols, to the object of each.
  uint16_t machine = ownMachine();
};

// The old offload driver's code passes each device symbol's name as a string. An x86-64 addend that
// is relative to the program counter is 4 short, since the counter is then past the field.
void addRegisteredNames(HostNeeds& needs, const HostObject& object) {
  const auto add = [&](const Relocation& relocation) {
    const Symbol& symbol = object.symbols[relocation.symbol];
    const Section& section = object.sections[symbol.section];
    if ((section.flags & llvm::ELF::SHF_STRINGS) == 0) return;
    const bool relative =
        object.machine == llvm::ELF::EM_X86_64 && relocation.type == llvm::ELF::R_X86_64_PC32;
    const llvm::StringRef text = llvm::StringRef(section.bytes)
                                     .substr(symbol.value + relocation.addend + (relative ? 4 : 0));
    needs.registered.emplace(text.split('\0').first, object.name);
  };
  // clang's CGCUDANV.cpp makes these functions and tables.
  for (const Symbol& function : object.symbols)
    if (const llvm::StringRef name = function.name;
        function.isFunction &&
        (name.contains("__hip_module_ctor") || name.contains("__hip_register_globals")))
      for (const Relocation& relocation : object.sections[function.section].relocations)
        if (relocation.offset - function.value < function.size) add(relocation);
  for (const Section& section : object.sections)
    if (section.name.ends_with("offloading_entries") || section.name.ends_with("offload_entries"))
      std::ranges::for_each(section.relocations, add);
}

HostNeeds hostNeedsOf(const Strings& inputs) {
  std::vector<HostFile> files;
  std::set<std::string_view> defined;
  for (const std::string& path : inputs)
    for (const HostObject& object :
         files.emplace_back(readHostFile(path, ElfDepth::Relocations)).objects)
      for (const std::string_view name : object.defined())
        if (name.starts_with("__hip_")) defined.insert(name);

  HostNeeds needs;
  for (const HostFile& file : files) {
    for (const HostObject& object : file.objects) {
      needs.machine = object.machine;
      bool usesThisImage = false;
      for (const std::string_view name : object.undefined()) {
        if ((!name.starts_with(kImagePrefix) && !name.starts_with(kHandlePrefix)) ||
            defined.contains(name))
          continue;
        needs.undefined.emplace(name, true).first->second &= file.isArchive;
        usesThisImage = true;
      }
      if (symbolsLike(object.defined(), kOwnImagePrefix).empty()) {
        const std::vector<OffloadEntry> entries = offloadEntriesOf(object);
        needs.entries.insert(needs.entries.end(), entries.begin(), entries.end());
        usesThisImage |= !entries.empty();
      }
      if (usesThisImage) addRegisteredNames(needs, object);
    }
  }
  return needs;
}

// It is no error, because a guard may leave out a kernel that the program never launches.
void warnOfMissingSymbols(std::map<std::string, std::string> missing, const std::string& fatBinary,
                          const std::vector<DeviceImage>& images) {
  constexpr size_t kMostNamed = 20;
  for (const DeviceImage& image : images)
    if (!missing.empty())
      for (const std::string_view name : readElf(fatBinary, image.bytes).defined())
        missing.erase(std::string(name));
  size_t count = 0;
  for (const auto& [symbol, object] : missing)
    if (++count <= kMostNamed)
      warn(
          "{}: the kernel or variable {} is in no image of {}, so its use will fail\n"
          "  link the device object of its source too",
          object, demangle(symbol), fatBinary);
  if (count > kMostNamed) warn("{} more are in no image", count - kMostNamed);
}

ElfObject imageObject(std::string_view fatBinary, const HostNeeds& needs) {
  constexpr uint64_t kPage = 4096;
  constexpr std::string_view kNullHandle("\0\0\0\0\0\0\0\0", 8);
  ElfObject object = hostObjectHolding(fatBinary, ".hip_fatbin", kPage, needs.machine);
  object.sections.push_back({".data", llvm::ELF::SHT_PROGBITS,
                             llvm::ELF::SHF_ALLOC | llvm::ELF::SHF_WRITE, kNullHandle.size(),
                             kNullHandle});
  for (const auto& [name, weak] : needs.undefined)
    object.define(name, name.starts_with(kHandlePrefix) ? object.sections.size() : 1, weak);
  return object;
}

std::string compileRegistrar(const Session& session, const std::string& text, uint16_t machine,
                             const std::string& scratch) {
  const std::string source = scratch + "/registrar.c";
  std::string object = scratch + "/registrar.o";
  writeFile(source, text);
  Command command{
      {session.toolchain().hostCompiler, "-x", "c", "-c", "-O1", "-fPIC", source, "-o", object}};
  if (machine != ownMachine())
    command.argv.push_back(
        format("--target={}-linux-gnu", machine == llvm::ELF::EM_AARCH64 ? "aarch64" : "x86_64"));
  session.runTool(command, "compile the registration code");
  return object;
}

}  // namespace

Strings embed(const Session& session, const EmbedJob& job) {
  const MappedFile file(job.fatBinary);
  if (!isBundle(file.bytes()))
    fail("{}: not a fat binary\n  embed takes what 'fatlink bundle' writes", job.fatBinary);
  const HostNeeds needs = hostNeedsOf(job.inputs);
  warnOfMissingSymbols(needs.registered, job.fatBinary,
                       deviceImagesIn(job.fatBinary, file.bytes()));
  ElfObject image = imageObject(file.bytes(), needs);
  Strings objects{job.scratch + "/image.o"};
  if (!needs.entries.empty()) {
    const std::string symbol =
        format("{}{:016x}", kOwnImagePrefix, llvm::xxh3_64bits(llvm::StringRef(file.bytes())));
    image.define(symbol, 1, /*weak=*/true);
    objects.push_back(compileRegistrar(session, registrarSource(symbol, needs.entries),
                                       needs.machine, job.scratch));
  }
  writeElfObject(objects.front(), image);
  return objects;
}

}  // namespace fatlink::amdgpu
