// Writes the object that holds the fat binary.
//
// A host half made with -fgpu-rdc registers its own kernels. It finds the fat binary through
// __hip_fatbin_<id>, and shares the runtime's handle with its fellows through
// __hip_gpubin_handle_<id>. One object defines these for every id, over one image and one handle.
// Those of archive members are weak: two libraries may use one third party's archive, and then each
// member registers with the first library that the linker meets.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/xxhash.h>

#include <map>
#include <set>

#include "amdgpu/containers.h"
#include "amdgpu/registrar.h"
#include "amdgpu/steps.h"
#include "amdgpu/toolchain.h"
#include "support/archive.h"
#include "support/elf_writer.h"
#include "support/expected.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kImagePrefix = "__hip_fatbin";
constexpr std::string_view kHandlePrefix = "__hip_gpubin_handle";
constexpr std::string_view kOwnImagePrefix = "__fatlink_image_";

// What the host halves ask of the object that holds their device code.
struct HostNeeds {
  std::map<std::string, bool> undefined;  // To whether only archive members refer to it.
  std::set<std::string> defined;
  std::vector<OffloadEntry> entries;
};

using HostElf = llvm::object::ELF64LEFile;

std::optional<OffloadEntry> entryDefinedBy(const std::string& file, const HostElf& elf,
                                           const HostElf::Elf_Sym& symbol, std::string_view name) {
  if (symbol.getBinding() != llvm::ELF::STB_WEAK || symbol.isReserved()) return std::nullopt;
  const auto& section = *unwrap(elf.getSection(symbol.st_shndx), file);
  if (section.sh_type != llvm::ELF::SHT_PROGBITS) return std::nullopt;
  const llvm::StringRef bytes = llvm::toStringRef(unwrap(elf.getSectionContents(section), file));
  return offloadEntryAt(file, name, unwrap(elf.getSectionName(section), file),
                        bytes.substr(symbol.st_value));
}

void addSymbolTable(HostNeeds& needs, const std::string& file, const HostElf& elf,
                    const HostElf::Elf_Shdr& table, bool isMember) {
  const llvm::StringRef names = unwrap(elf.getStringTableForSymtab(table), file);
  std::vector<OffloadEntry> entries;
  bool hasOwnImage = false;
  for (const auto& symbol : unwrap(elf.symbols(&table), file)) {
    const std::string_view name = unwrap(symbol.getName(names), file);
    hasOwnImage |= name.starts_with(kOwnImagePrefix);
    if (name.starts_with(kImagePrefix) || name.starts_with(kHandlePrefix)) {
      if (symbol.isUndefined())
        needs.undefined.emplace(name, true).first->second &= isMember;
      else if (symbol.isExternal())
        needs.defined.emplace(name);
    } else if (symbol.isDefined()) {
      if (auto entry = entryDefinedBy(file, elf, symbol, name)) entries.push_back(*entry);
    }
  }
  if (!hasOwnImage) needs.entries.insert(needs.entries.end(), entries.begin(), entries.end());
}

void addHostObject(HostNeeds& needs, const std::string& file, std::string_view bytes,
                   bool isMember) {
  if (!bytes.starts_with("\177ELF\2\1")) return;
  const HostElf elf = unwrap(HostElf::create(bytes), file);
  for (const auto& section : unwrap(elf.sections(), file))
    if (section.sh_type == llvm::ELF::SHT_SYMTAB)
      addSymbolTable(needs, file, elf, section, isMember);
}

HostNeeds hostNeedsOf(const Strings& inputs) {
  HostNeeds needs;
  for (const std::string& path : inputs) {
    const MappedFile file(path);
    addHostObject(needs, path, file.bytes(), false);
    if (!isArchive(file.bytes())) continue;
    for (const ArchiveMember& member : readArchive(path, file.bytes()))
      addHostObject(needs, member.name, member.bytes, true);
  }
  std::erase_if(needs.undefined,
                [&](const auto& symbol) { return needs.defined.contains(symbol.first); });
  return needs;
}

ElfObject imageObject(std::string_view fatBinary, const HostNeeds& needs) {
  constexpr uint64_t kPage = 4096;
  constexpr std::string_view kNullHandle("\0\0\0\0\0\0\0\0", 8);
  ElfObject object = hostObjectHolding(fatBinary, ".hip_fatbin", kPage);
  const size_t handle = object.sections.size();
  object.sections.push_back({".data", llvm::ELF::SHT_PROGBITS,
                             llvm::ELF::SHF_ALLOC | llvm::ELF::SHF_WRITE, kNullHandle.size(),
                             kNullHandle});
  for (const auto& [name, weak] : needs.undefined)
    object.symbols.push_back({name, name.starts_with(kHandlePrefix) ? handle : 0, weak});
  return object;
}

std::string compileRegistrar(const Session& session, const std::string& text,
                             const std::string& scratch) {
  const std::string source = scratch + "/registrar.c";
  std::string object = scratch + "/registrar.o";
  writeFile(source, text);
  const std::string compiler = toolchainFor(session).compiler;
  session.run({{compiler, "-x", "c", "-c", "-O1", "-fPIC", source, "-o", object}},
              "compile the registration code");
  return object;
}

}  // namespace

Strings embed(const Session& session, const EmbedJob& job) {
  const MappedFile file(job.fatBinary);
  if (!isBundle(file.bytes()))
    fail("{}: not a fat binary\n  embed takes what 'fatlink bundle' writes", job.fatBinary);
  deviceImagesIn(job.fatBinary, file.bytes());  // Refuses a damaged one.

  const HostNeeds needs = hostNeedsOf(job.inputs);
  ElfObject image = imageObject(file.bytes(), needs);
  Strings objects{job.scratch + "/image.o"};
  if (!needs.entries.empty()) {
    const std::string symbol =
        format("{}{:016x}", kOwnImagePrefix, llvm::xxh3_64bits(llvm::StringRef(file.bytes())));
    image.symbols.push_back({symbol, 0, true});
    objects.push_back(
        compileRegistrar(session, registrarSource(symbol, needs.entries), job.scratch));
  }
  writeElfObject(objects.front(), image);
  return objects;
}

}  // namespace fatlink::amdgpu
