#include "verify/reading.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

#include "elf/host_object.h"
#include "support/archive.h"
#include "support/files.h"
#include "vendor/vendor.h"

namespace fatlink {
namespace {

bool holdsDeviceCode(const Section& section) {
  return startsWithAny(section.name, {".hip_fatbin", ".llvm.offloading", "__CLANG_OFFLOAD_BUNDLE__",
                                      ".nv_fatbin", "__nv_relfatbin"});
}

// The ids in these serve the device link, and are compared by way of the symbols.
bool holdsOnlyIds(const Section& section) { return section.name == "__nv_module_id"; }

bool isHostContent(const Section& section) {
  for (const uint32_t type :
       {llvm::ELF::SHT_NULL, llvm::ELF::SHT_SYMTAB, llvm::ELF::SHT_SYMTAB_SHNDX,
        llvm::ELF::SHT_STRTAB, llvm::ELF::SHT_RELA, llvm::ELF::SHT_REL, llvm::ELF::SHT_GROUP,
        llvm::ELF::SHT_LLVM_ADDRSIG})
    if (section.type == type) return false;
  return !holdsDeviceCode(section) && !holdsOnlyIds(section) &&
         !startsWithAny(section.name,
                        {".debug_", ".zdebug_", ".gnu.lto_", ".gnu.debuglto_", ".llvm.lto"});
}

void addHostObject(const ElfFile& object, Facts& facts) {
  const std::string place(kHostPlace);
  const auto kindOf = [](const Symbol& symbol) -> std::optional<Subject::Kind> {
    if (symbol.isFunction) return Subject::Function;
    const bool isData = symbol.type == llvm::ELF::STT_OBJECT || symbol.type == llvm::ELF::STT_TLS;
    return isData && !symbol.name.starts_with(".L") ? std::optional(Subject::Variable)
                                                    : std::nullopt;
  };
  addElfFacts(object, {place, kindOf, isHostContent}, facts);
  for (const Section& section : object.sections) {
    if (section.name.starts_with(".gnu.lto_"))
      facts.addDigest({place, Subject::Opaque, "GCC's IR"}, "contents", section.bytes);
    if (section.name.starts_with(".debug_"))
      facts.add({place, Subject::Section, std::string(section.name)}, "is there", "yes");
  }
}

void addHostStrings(const ElfFile& file, Facts& facts) {
  for (const Section& section : file.sections) {
    if (!startsWithAny(section.name, {".rodata", ".lrodata", ".llvm.rodata"})) continue;
    for (const llvm::StringRef text : llvm::split(section.bytes, '\0'))
      if (!text.empty()) facts.hostStrings.emplace(text);
  }
}

// The runtime finds a kernel or a variable by the name that host code gives it. A linker may keep
// one string as the end of another, so the strings are searched from their ends.
void addRegistrations(Facts& facts) {
  std::set<std::string> reversed;
  for (const std::string& text : facts.hostStrings) reversed.emplace(text.rbegin(), text.rend());
  for (const auto& [subject, images] : facts.exports) {
    const std::string name(subject.symbol.rbegin(), subject.symbol.rend());
    if (const auto found = reversed.lower_bound(name);
        found != reversed.end() && found->starts_with(name))
      facts.add({subject.place, Subject::Registration, subject.symbol}, "is there", "yes");
    facts.add(subject, "images that have it", std::to_string(images));
  }
}

// The link optimises in its own way, so a program's code is not the compiler's.
void keepOnlyOutline(Facts& facts) {
  std::set<Subject> exported;
  for (const auto& [subject, images] : facts.exports)
    exported.insert({subject.place, subject.kind, withoutIds(subject.symbol)});
  std::erase_if(facts.subjects, [&](const auto& entry) {
    return !llvm::is_contained({Subject::Registration, Subject::Behaviour}, entry.first.kind) &&
           !exported.contains(entry.first);
  });
  for (auto& [subject, aspects] : facts.subjects)
    if (subject.kind == Subject::Kernel)
      std::erase_if(aspects, [](auto& aspect) { return aspect.first != "images that have it"; });
}

}  // namespace

void readFacts(const std::string& path, Scope scope, Facts& facts) {
  for (const auto& [name, bytes, file] : membersOrFile(path, MappedFile(path).bytes())) {
    for (const Vendor* vendor : vendors()) vendor->reader.addFacts(bytes, name, facts);
    const uint16_t machine = elfHeaderOf(bytes).machine;
    if (scope == Scope::DeviceCode || machine == 0 || machine == llvm::ELF::EM_AMDGPU ||
        machine == llvm::ELF::EM_CUDA)
      continue;
    const ElfFile host = readElf(name, bytes, ElfDepth::Everything);
    addHostStrings(host, facts);
    if (scope == Scope::Everything && isHostObject(bytes)) addHostObject(host, facts);
  }
  if (scope == Scope::DeviceCode) {
    std::erase_if(facts.subjects,
                  [](const auto& entry) { return entry.first.place == kHostPlace; });
    return;
  }
  addRegistrations(facts);
  if (scope == Scope::Program) keepOnlyOutline(facts);
}

}  // namespace fatlink
