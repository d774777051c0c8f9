#include "launcher/link_line.h"

#include <algorithm>
#include <set>

#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// The options of GNU ld, which gold, lld and mold share, that decide what a link reads (ld(1)).
constexpr FlagRule kLinkerFlags[] = {
    {"-l --library", Arity::Joined, Role::Library},
    {"-L --library-path", Arity::Joined, Role::LibraryDirectory},
    {"-Bstatic -static -dn -non_shared"},
    {"-Bdynamic -dy -call_shared"},
    {"--push-state"},
    {"--pop-state"},
    // Their values may name a file that is no input.
    {"-o --output --exclude-libs -R --just-symbols --out-implib -plugin -dynamic-linker",
     Arity::Value},
};

struct FileCode {
  LinkedFile file;
  bool isTaken = false;
  bool isArchive = false;
  const Vendor* vendor = nullptr;
  RelocatableCode code;
};

// One for each object or member that has relocatable code and no image of its own.
void scanFile(const LinkedFile& file, std::vector<FileCode>& found,
              std::set<std::string>& provided) {
  const MappedFile mapped(file.path);
  const bool archive = isArchive(mapped.bytes());
  for (const ArchiveMember& member : membersOrFile(file.path, mapped.bytes())) {
    if (member.bytes.starts_with("BC\xc0\xde") ||
        member.bytes.starts_with("__CLANG_OFFLOAD_BUNDLE__"))
      throw Refusal(Reason::CompilerLinks,
                    "{} has bitcode in place of host code, which only the compiler can link",
                    member.name);
    const std::optional<HostObject> object = readHostObject(member.name, member.bytes);
    if (!object) continue;
    for (const Vendor* vendor : vendors()) {
      const RelocatableCode code = vendor->linker.relocatableCodeIn(*object);
      provided.insert(code.provides.begin(), code.provides.end());
      if (!code.archs.empty() && code.provides.empty())
        found.push_back({file, !archive || file.takes(member), archive, vendor, code});
    }
  }
}

// An archive may have been built for more architectures than the program, or for older ones.
Strings commonArchs(std::vector<FileCode> holders) {
  std::erase_if(holders, [](const FileCode& holder) { return !holder.isTaken; });
  if (!std::ranges::all_of(holders, &FileCode::isArchive))
    std::erase_if(holders, [](const FileCode& holder) { return holder.isArchive; });
  Strings archs;
  for (const FileCode& holder : holders)
    for (const std::string& arch : holder.code.archs)
      if (!contains(archs, arch)) archs.push_back(arch);
  Strings common = archs;
  for (const FileCode& holder : holders)
    std::erase_if(common,
                  [&](const std::string& arch) { return !contains(holder.code.archs, arch); });
  return common.empty() ? archs : common;
}

}  // namespace

std::vector<LinkedFile> filesOnLinkLine(const Strings& linker) {
  static const FlagTable table(kLinkerFlags);
  const Flags flags = table.parseCommandLine({linker.begin() + 1, linker.end()});
  // GNU ld adds these by itself.
  const Strings directories =
      flags.values(Role::LibraryDirectory) + Strings{"/usr/local/lib", "/usr/lib"};
  std::vector<bool> takesShared{true};
  std::vector<LinkedFile> files;
  for (const Flag& flag : flags) {
    const std::string name = flag.name();
    if (name == "--push-state") takesShared.push_back(takesShared.back());
    if (name == "--pop-state" && takesShared.size() > 1) takesShared.pop_back();
    if (name == "-Bstatic" || name == "-Bdynamic") takesShared.back() = name == "-Bdynamic";
    if (flag.role() == Role::Input && isFile(flag.value)) files.push_back({flag.value});
    if (flag.role() == Role::Library)
      if (const auto path = findLibrary(flag.value, directories, takesShared.back()))
        files.push_back({*path});
  }
  return files;
}

DeviceInputs deviceInputsAmong(const std::vector<LinkedFile>& files) {
  std::vector<FileCode> holders;
  std::set<std::string> provided;
  std::set<std::string> scanned;
  for (const LinkedFile& file : files)
    if (scanned.insert(realPath(file.path)).second) scanFile(file, holders, provided);
  std::erase_if(holders, [&](const FileCode& holder) {
    return !holder.code.needs.empty() && provided.contains(holder.code.needs.front());
  });
  if (std::ranges::none_of(holders, &FileCode::isTaken)) return {};

  DeviceInputs inputs{holders.front().vendor, {}, commonArchs(holders)};
  for (const FileCode& holder : holders) {
    if (holder.vendor != inputs.vendor)
      fail("one vendor per link: {} has {}'s device code and {} has {}'s",
           holders.front().file.path, inputs.vendor->name, holder.file.path, holder.vendor->name);
    if (inputs.files.empty() || inputs.files.back().path != holder.file.path)
      inputs.files.push_back(holder.file);
  }
  return inputs;
}

}  // namespace fatlink
