#include "nvidia/link_inputs.h"

#include <algorithm>
#include <unordered_map>

#include "nvidia/device_file.h"
#include "nvidia/elf.h"
#include "nvidia/fat_binary.h"
#include "nvidia/host_archives.h"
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
  ModuleReader(Arch arch, bool keepRegistered)
      : arch_(std::move(arch)), keepRegistered_(keepRegistered) {}

  void read(const std::string& name, std::string_view bytes, bool member) {
    const DeviceFile file = readDeviceFile(bytes, name);
    const ElfKind kind = elfKindOf(file.code);
    if (kind == ElfKind::RelocatableCubin)
      readCubin(name, file, member);
    else if (kind == ElfKind::Host)
      readHostObject(name, bytes, member);
    else if (kind == ElfKind::LinkedCubin)
      fail("{}: already linked\n  compile it with fatlink, or with nvcc -rdc=true", name);
    else if (!isFatBinary(file.code))
      fail("{}: not an NVIDIA device object", name);
    else if (file.arch.empty())
      readThirdParty(name, bytes, member);
    else if (isWanted(name, archNamed(file.arch).processor, member))
      modules.push_back({name, std::string(file.code), std::string(file.ptx), true});
  }

  void readMembers(const std::vector<ArchiveMember>& members) {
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
    const ElfContents elf = readElf(file.code, name);
    const bool ours = !file.arch.empty();
    if (!ours) expectBareCubin(file.code, name);
    if (!isWanted(name, ours ? archNamed(file.arch).processor : processorOfCubin(file.code),
                  member))
      return;
    modules.push_back({.name = name,
                       .code = std::string(file.code),
                       .ptx = std::string(file.ptx),
                       .ours = ours,
                       .debug = elf.sections.contains(".debug_info"),
                       .linked = !member || (keepRegistered_ && elf.hasKernelOrVariable),
                       .defined = {elf.defined.begin(), elf.defined.end()},
                       .undefined = {elf.undefined.begin(), elf.undefined.end()}});
  }

  // nvlink gets the device code alone. Shown some host halves and not ours, it would remove the
  // kernels that only ours launch.
  void readHostObject(const std::string& name, std::string_view bytes, bool member) {
    for (const auto& [section, contents] : readElf(bytes, name).sections)
      if (section == "__nv_relfatbin") readThirdParty(name, contents, member);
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
  bool keepRegistered_;
};

}  // namespace

std::vector<Module> readModules(const Strings& inputs, const Arch& arch, bool keepRegistered) {
  ModuleReader reader(arch, keepRegistered);
  Strings archives;
  for (const std::string& path : inputs) {
    const MappedFile file(path);
    if (!isArchive(file.bytes())) {
      reader.read(path, file.bytes(), false);
    } else if (!contains(archives, realPath(path))) {
      archives.push_back(realPath(path));
      reader.readMembers(readArchive(path, file.bytes()));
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
