// How clang and hipcc read a command line, for the launcher.
#include "amdgpu/link/bitcode.h"
#include "amdgpu/lld_command.h"
#include "amdgpu/steps.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {

// clang goes by the last -x before a file, else by its extension. hipcc puts -x hip before every
// C++ source.
bool isGpuSource(const std::string& compiler, const Flags& flags, size_t input) {
  std::string language = "none";
  for (size_t i = 0; i < input; ++i)
    if (flags[i].role() == Role::Language) language = flags[i].value;
  const std::string extension = extensionOf(flags[input].value);
  const bool byExtension =
      extension == ".hip" ||
      (compiler.starts_with("hipcc") && contains({".cpp", ".cxx", ".cc", ".C", ".cu"}, extension));
  if (language != "hip" && (language != "none" || !byExtension)) return false;
  for (const std::string& arch : split(join(flags.values(Role::Architecture), ","), ","))
    if (!arch.starts_with("gfx") && arch != "native")
      throw Refusal(Reason::NoGpuSource, "{} is no AMD processor", arch);
  return true;
}

// The old offload driver runs lld itself, and the new one by way of its wrapper and another clang.
Strings deviceLinkersOf(const std::vector<Strings>& jobs) {
  for (const Strings& job : jobs) {
    if (isLldForAmd(job)) return {fileName(job.front())};
    if (fileName(job.front()).starts_with("clang-linker-wrapper")) return {"ld.lld"};
  }
  return {};
}

// An archive's members become objects, since clang links them all. It leaves an empty file for a
// host object without device code.
std::optional<LinkJob> readDeviceLink(const Strings& arguments, const std::string& scratch) {
  if (!isLldForAmd(arguments)) return std::nullopt;
  const LldCommand lld = readLldCommand(arguments);
  LinkJob job{.arch = lld.arch, .flags = lld.flags, .lto = true, .output = lld.output};
  for (const std::string& path : lld.inputs) {
    for (const ArchiveMember& member : membersOrFile(path, MappedFile(path).bytes())) {
      if (member.bytes.empty()) continue;
      if (!isBitcode(member.bytes))
        throw Refusal(Reason::CompilerLinks, "{} is no bitcode", member.name);
      job.inputs.push_back(member.name == path ? path
                                               : format("{}/{}-{:.200}", scratch, job.inputs.size(),
                                                        fileName(member.name)));
      if (member.name != path) writeFile(job.inputs.back(), member.bytes);
    }
  }
  if (job.inputs.empty())
    throw Refusal(Reason::NothingToLink,
                  "the link has no relocatable device code without an image");
  return job;
}

}  // namespace fatlink::amdgpu
