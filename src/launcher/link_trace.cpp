#include "launcher/link_trace.h"

#include <llvm/ADT/StringRef.h>

#include <map>

#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// GNU ld prints a member as (ARCHIVE)MEMBER, and gold, lld and mold as ARCHIVE(MEMBER). Any name
// may have parentheses of its own. The member is empty for a line that names a file.
std::optional<std::pair<std::string, std::string>> readTraceLine(llvm::StringRef line) {
  line.consume_front("trace: ");
  if (isFile(line.str())) return {{line.str(), ""}};
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ')' && line.starts_with("(") && isFile(line.slice(1, at).str()))
      return {{line.slice(1, at).str(), line.substr(at + 1).str()}};
    if (line[at] == '(' && line.ends_with(")") && isFile(line.take_front(at).str()))
      return {{line.take_front(at).str(), line.slice(at + 1, line.size() - 1).str()}};
  }
  return std::nullopt;
}

}  // namespace

std::vector<LinkedFile> traceLink(const std::string& compiler, const Strings& arguments,
                                  const std::vector<LinkedFile>& named,
                                  const std::string& scratch) {
  const Outcome outcome =
      execute({Strings{compiler} + arguments + Strings{"-Wl,-t,-t", "-o", scratch + "/trace"}},
              Output::Capture);
  std::vector<LinkedFile> files;
  std::map<std::string, size_t> places;
  const auto fileAt = [&](const std::string& path) -> LinkedFile& {
    const auto [entry, isNew] = places.try_emplace(realPath(path), files.size());
    if (isNew) files.push_back({path, std::set<std::string>()});
    return files[entry->second];
  };
  for (const std::string& line : split(outcome.output, "\n"))
    if (const auto entry = readTraceLine(line))
      fileAt(entry->first).taken->insert(fileName(entry->second));
  if (files.empty())
    throw Refusal(Reason::UnusualSteps, "the linker does not say which files it reads");
  // Not every linker names an archive of which it takes nothing.
  for (const LinkedFile& file : named)
    if (isArchive(MappedFile(file.path).bytes())) fileAt(file.path);
  // GNU ld names the member of a thin archive as a file.
  for (LinkedFile& file : files)
    for (const std::string& member : filesOfThinArchive(file.path))
      if (places.contains(realPath(member))) file.takenAsFiles.insert(fileName(member));
  return files;
}

TakenCode extractTakenCode(const DeviceInputs& inputs, const std::string& scratch) {
  TakenCode code;
  for (const LinkedFile& file : inputs.files) {
    const Bytes bytes = MappedFile(file.path).bytes();
    if (!isArchive(bytes)) {
      code.objects.push_back(file.path);
      continue;
    }
    const std::string directory = format("{}/archive{}", scratch, &file - inputs.files.data());
    Strings others;
    size_t count = 0;
    for (const ArchiveMember& member : readArchive(file.path, bytes)) {
      const std::optional<HostObject> object = readHostObject(member.name, member.bytes);
      if (!object || file.takenAsFiles.contains(member.fileName)) continue;
      const RelocatableCode held = inputs.vendor->linker.relocatableCodeIn(*object);
      if (held.archs.empty() && held.provides.empty()) continue;
      const std::string path = format("{}/{}/{}", directory, count++, member.fileName);
      makeDirectories(directoryOf(path));
      writeFile(path, member.bytes);
      (file.takes(member) && held.provides.empty() ? code.objects : others).push_back(path);
    }
    if (others.empty()) continue;
    code.archives.push_back(format("{}/{}", directory, fileName(file.path)));
    writeArchive(code.archives.back(), others);
  }
  return code;
}

}  // namespace fatlink
