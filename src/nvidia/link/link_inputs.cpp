#include "nvidia/link/link_inputs.h"

#include <algorithm>
#include <unordered_map>

#include "nvidia/container/device_file.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/elf.h"
#include "nvidia/link/host_archives.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

// Machine code runs on later processors of its generation; the other kinds on any later one.
bool serves(const Entry& entry, const Arch& arch) {
  return entry.processor <= arch.number() &&
         (entry.kind != EntryKind::Cubin || entry.processor / 10 == arch.number() / 10);
}

class ModuleReader {
 public:
  explicit ModuleReader(Arch arch) : arch_(std::move(arch)) {}

  void read(const std::string& name, std::string_view bytes, bool member) {
    const DeviceFile file = readDeviceFile(bytes, name);
    const ElfKind kind = elfKindOf(file.code);
    if (kind == ElfKind::RelocatableCubin ||
        (kind == ElfKind::ExtensibleCubin && !file.arch.empty()))
      readCubin(name, file, member);
    else if (kind == ElfKind::Host)
      readHostObject(name, bytes, member);
    else if (kind == ElfKind::LinkedCubin || kind == ElfKind::ExtensibleCubin)
      fail("{}: already linked\n  compile it with fatlink, or with nvcc -rdc=true", name);
    else if (!isFatBinary(file.code))
      fail("{}: not an NVIDIA device object", name);
    else if (file.arch.empty())
      readThirdParty(name, bytes, member);
    else if (isWanted(name, archNamed(file.arch).processor, member))
      modules.push_back({name, std::string(file.code), std::string(file.ptx), true});
  }

  void readMembers(const std::vector<ArchiveMember>& members, bool keepRegistered) {
    keepRegistered_ = keepRegistered;
    const size_t first = modules.size();
    for (const ArchiveMember& member : members) read(member.name, member.bytes, true);
    if (modules.size() > first && hasOwnImage(members))
      for (size_t i = first; i < modules.size(); ++i) modules[i].linked = false;
  }

  std::vector<Module> modules;

 private:
  bool isWanted(const std::string& name, const std::string& processor, bool member) const {
    const bool fits = processor == arch_.processor || processor == std::to_string(arch_.number());
    if (!fits && !member)
      fail("{}: compiled for sm_{}, not for sm_{}", name, processor, arch_.processor);
    return fits;
  }

  void readCubin(const std::string& name, const DeviceFile& file, bool member) {
    const ElfFile elf = readElf(name, {file.code, nullptr});
    const std::vector<std::string_view> defined = elf.defined();
    const std::vector<std::string_view> undefined = elf.undefined();
    const bool ours = !file.arch.empty();
    if (!ours) expectBareCubin(file.code, name);
    if (!isWanted(name, ours ? archNamed(file.arch).processor : processorOfCubin(file.code),
                  member))
      return;
    modules.push_back({.name = name,
                       .code = std::string(file.code),
                       .ptx = std::string(file.ptx),
                       .ours = ours,
                       .debug = elf.findSection(".debug_info") != nullptr,
                       .linked = !member || (keepRegistered_ && hasKernelOrVariable(elf)),
                       .defined = {defined.begin(), defined.end()},
                       .undefined = {undefined.begin(), undefined.end()}});
  }

  // nvlink gets the device code alone. Shown some host halves and not ours, it would remove the
  // kernels that only ours launch.
  void readHostObject(const std::string& name, std::string_view bytes, bool member) {
    for (const Section& section : readElf(name, {bytes, nullptr}, ElfDepth::Sections).sections)
      if (section.name == "__nv_relfatbin") readThirdParty(name, section.bytes, member);
  }

  void readThirdParty(const std::string& name, std::string_view bytes, bool member) {
    for (const Container& container : readContainers(bytes, name)) {
      if (std::ranges::any_of(container.entries, [&](const Entry& e) { return serves(e, arch_); }))
        modules.push_back({name, std::string(container.bytes)});
      else if (!member)
        fail("{}: has no device code for sm_{}", name, arch_.processor);
    }
  }

  Arch arch_;
  bool keepRegistered_ = false;
};

}  // namespace

std::vector<Module> readModules(const Strings& inputs, const Arch& arch, bool keepRegistered,
                                const Strings& ifNeeded) {
  ModuleReader reader(arch);
  Strings archives;
  for (const std::string& path : inputs) {
    const MappedFile file(path);
    if (!isArchive(file.bytes())) {
      reader.read(path, file.bytes(), false);
    } else if (!contains(archives, realPath(path))) {
      archives.push_back(realPath(path));
      reader.readMembers(readArchive(path, file.bytes()),
                         keepRegistered && !contains(ifNeeded, path));
    }
  }
  return std::move(reader.modules);
}

bool pullMembers(std::vector<Module>& modules, const Strings& alsoNeeded) {
  std::unordered_map<std::string_view, Module*> providers;
  std::vector<std::string_view> needed(alsoNeeded.begin(), alsoNeeded.end());
  const auto take = [&](Module& module) {
    module.linked = true;
    for (const std::string& symbol : module.defined) providers[symbol] = &module;
    needed.insert(needed.end(), module.undefined.begin(), module.undefined.end());
  };
  for (Module& module : modules) {
    if (module.linked) take(module);
    for (const std::string& symbol : module.defined) providers.try_emplace(symbol, &module);
  }

  bool pulled = false;
  while (!needed.empty()) {
    const auto provider = providers.find(needed.back());
    needed.pop_back();
    if (provider == providers.end() || provider->second->linked) continue;
    take(*provider->second);
    pulled = true;
  }
  return pulled;
}

bool pullPrelinked(std::vector<Module>& modules) {
  bool pulled = false;
  for (Module& module : modules)
    if (!module.linked && isFatBinary(module.code)) pulled = module.linked = true;
  return pulled;
}

}  // namespace fatlink::nvidia
