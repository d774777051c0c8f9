#include "amdgpu/link/image.h"

#include <llvm/BinaryFormat/ELF.h>

#include <cstdio>
#include <cstring>
#include <set>

#include "amdgpu/link/verify.h"
#include "amdgpu/toolchain.h"
#include "core/link_record.h"
#include "elf/writer.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

namespace elf = llvm::ELF;

// An object's bytes as lld is to see them.
class ObjectCopy {
 public:
  explicit ObjectCopy(const Object& object)
      : object_(object), bytes_(object.bytes.data(), object.bytes.size()) {
    for (const LdsFacts& variable : object.summary.lds)
      if (variable.symbol) ldsSymbols_.insert(*variable.symbol);
  }

  std::string finish(const std::vector<Patch>& patches, const Target& target) {
    const uint64_t headers = load<elf::Elf64_Ehdr>(0).e_shoff;
    for (const Patch& patch : patches) apply(patch);
    for (size_t index = 0; index < object_.sections.size(); ++index)
      edit<elf::Elf64_Shdr>(headers + index * sizeof(elf::Elf64_Shdr),
                            [&](auto& header) { editSection(object_.sections[index], header); });
    edit<elf::Elf64_Ehdr>(0,
                          [&](auto& file) { file.e_flags = target.narrowElfFlags(file.e_flags); });
    return std::move(bytes_);
  }

 private:
  template <class T>
  T load(uint64_t offset) const {
    T value;
    std::memcpy(&value, object_.bytes.data() + offset, sizeof value);
    return value;
  }

  template <class T, class Change>
  void edit(uint64_t offset, Change change) {
    T value = load<T>(offset);
    change(value);
    std::memcpy(bytes_.data() + offset, &value, sizeof value);
  }

  void apply(const Patch& patch) {
    const std::string_view section = object_.sections[patch.section].bytes;
    if (section.size() < patch.bytes.size() || patch.offset > section.size() - patch.bytes.size())
      fail("{}: damaged object: a relocation lies outside its section", object_.name);
    patch.bytes.copy(bytes_.data() + (section.data() - object_.bytes.data()) + patch.offset,
                     patch.bytes.size());
  }

  void editSection(const Section& section, elf::Elf64_Shdr& header) {
    if (section.type == elf::SHT_NOTE && section.name == ".note")
      header.sh_flags = elf::SHF_EXCLUDE;
    if (section.type == elf::SHT_RELA) dropLdsRelocations(header);
    if (section.type != elf::SHT_SYMTAB) return;
    for (const uint32_t index : ldsSymbols_)
      edit<elf::Elf64_Sym>(header.sh_offset + index * sizeof(elf::Elf64_Sym), [](auto& symbol) {
        const bool local = symbol.getBinding() == elf::STB_LOCAL;
        symbol = {.st_name = symbol.st_name, .st_other = elf::STV_HIDDEN};
        symbol.setBinding(local ? elf::STB_LOCAL : elf::STB_WEAK);
      });
  }

  // The patches have done their work, and lld knows neither their type nor their symbols.
  void dropLdsRelocations(elf::Elf64_Shdr& header) {
    uint64_t kept = 0;
    for (uint64_t at = 0; at < header.sh_size; at += sizeof(elf::Elf64_Rela)) {
      const auto relocation = load<elf::Elf64_Rela>(header.sh_offset + at);
      if (ldsSymbols_.contains(relocation.getSymbol())) continue;
      edit<elf::Elf64_Rela>(header.sh_offset + kept, [&](auto& slot) { slot = relocation; });
      kept += sizeof relocation;
    }
    header.sh_size = kept;
  }

  const Object& object_;
  std::string bytes_;
  std::set<uint32_t> ldsSymbols_;
};

// Instruction prefetch runs past the last function. The compiler pads each object for that, but in
// a section that nothing refers to.
std::string codePadding(const Processor& processor) {
  constexpr std::string_view kNop("\x00\x00\x80\xbf", 4);
  constexpr std::string_view kCodeEnd("\x00\x00\x9f\xbf", 4);
  const bool cdna = processor.agprs == Agprs::SharedFile;
  const size_t size = cdna ? 1024 : processor.generation >= 10 ? 384 : 0;
  std::string padding;
  while (padding.size() < size) padding += cdna ? kNop : kCodeEnd;
  return padding;
}

void writeClosingObject(const std::string& path, const Target& target, const Program& program,
                        const ImageParts& parts) {
  const std::vector<Object>& objects = program.objects();
  const bool generic = target.processor.ends_with("-generic");
  const uint32_t version = objects.empty() ? (generic ? 6 : 5) : objects.front().codeObjectVersion;
  const std::string padding = codePadding(target.rules());
  writeElfObject(
      path,
      {.machine = elf::EM_AMDGPU,
       .osAbi = elf::ELFOSABI_AMDGPU_HSA,
       .abiVersion = static_cast<uint8_t>(version - 2),
       .flags = objects.empty() ? target.elfFlags() : target.narrowElfFlags(objects.front().flags),
       .sections = {{".note", elf::SHT_NOTE, elf::SHF_ALLOC, 4, parts.metadataNote},
                    {".text", elf::SHT_PROGBITS,
                     elf::SHF_ALLOC | elf::SHF_EXECINSTR | elf::SHF_GNU_RETAIN, 128, padding},
                    {std::string(kLinkRecordSection), elf::SHT_PROGBITS, 0, 1, parts.linkRecord}}});
}

// lld names the copies, which the user has never seen.
std::string withOriginalNames(std::string text, const TempDir& temp, const Program& program) {
  const std::string prefix = temp.file("");
  for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos; ++at) {
    llvm::StringRef rest = llvm::StringRef(text).drop_front(at + prefix.size());
    if (size_t index = 0; !rest.consumeInteger(10, index) && index < program.objects().size())
      text.replace(at, rest.data() - text.data() - at, program.objects()[index].name);
  }
  return text;
}

}  // namespace

Command lldCommand(const Session& session, const LinkJob& job, const Strings& objects) {
  Command lld{{llvmTool(session.toolchain(), "ld.lld"), "-shared", "--gc-sections",
               "--no-undefined", "--threads=1", "-o", job.output}};
  // Dropped code would otherwise lie at address 0 for a debugger. In .debug_ranges and .debug_loc,
  // -1 selects a base address, so dead code is marked -2 there.
  append(lld.argv, {"-zdead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff",
                    "-zdead-reloc-in-nonalloc=.debug_ranges=0xfffffffffffffffe",
                    "-zdead-reloc-in-nonalloc=.debug_loc=0xfffffffffffffffe"});
  append(lld.argv, job.flags.values(Role::DeviceLinker));
  append(lld.argv, objects);
  return lld;
}

void writeImage(const Session& session, const LinkJob& job, const Program& program,
                const ImageParts& parts) {
  const Target target = *Target::parse(job.arch);
  const TempDir temp(session.keepTemps);
  Strings copies;
  for (size_t i = 0; i <= program.objects().size(); ++i)
    copies.push_back(temp.file(std::to_string(i)));
  for (size_t i = 0; i < program.objects().size(); ++i)
    writeFile(copies[i], ObjectCopy(program.objects()[i]).finish(parts.patches[i], target));
  writeClosingObject(copies.back(), target, program, parts);
  writeFile(temp.file("objects"), formatResponseFile(copies));

  LinkJob aside = job;
  aside.output = temp.file("image");  // lld cannot write to a path that has a % in it.
  const Command lld = lldCommand(session, aside, {"@" + temp.file("objects")});
  Outcome outcome = session.execute({lld});
  outcome.output = withOriginalNames(outcome.output, temp, program);
  expectSuccess(outcome, "link for " + job.arch);
  std::fputs(outcome.output.c_str(), stderr);
  verifyImage(MappedFile(aside.output).bytes(), program, copies);
  copyFile(aside.output, job.output);
}

}  // namespace fatlink::amdgpu
