#include "compile/guards.h"

#include <llvm/Support/raw_ostream.h>

#include <map>

#include "core/manifest.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// Each distinct guard, and the #line directive that leads errors to where it was written.
using GuardPlaces = std::map<std::string, std::string>;

std::string lineDirective(const std::string& file, size_t line) {
  std::string escaped;
  llvm::raw_string_ostream(escaped).write_escaped(file);
  return format("#line {} \"{}\"", line, escaped);
}

GuardPlaces guardsToJudge(const std::string& guard, const std::string& manifest) {
  GuardPlaces places;
  if (!manifest.empty())
    for (const ManifestEntry& entry : parseManifest(readFile(manifest), manifest))
      if (!entry.guard.empty() && !places.contains(entry.guard))
        places[entry.guard] = lineDirective(manifest, entry.line);
  places.try_emplace(guard, lineDirective("--guard", 1));
  return places;
}

std::string markerOf(const std::string& guard) { return "fatlink_holds_" + hashOf({guard}); }

std::string probeSource(std::string_view runtimeHeader, const GuardPlaces& places) {
  std::string text = format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", runtimeHeader);
  for (const auto& [guard, place] : places)
    text += format("{}\n#if {}\n{}\n#endif\n", place, guard, markerOf(guard));
  return text;
}

// Writes the markers of the guards that hold.
Strings runProbe(const Splitter& splitter, const Session& session, CompileRequest request,
                 const std::string& text, const std::string& verdicts) {
  const TempDir temp(session.keepTemps);
  request.source = temp.file("guards.cu");
  request.flags = request.flags.without({Role::SideFile});
  request.emit = Emit::Preprocessed;
  request.output = temp.file("guards.ii");
  writeFile(request.source, text);
  Strings dependencies = compileUnit(splitter, session, request);
  std::erase(dependencies, request.source);
  Strings markers = trimmedLines(readFile(request.output));
  std::erase_if(markers, [](const auto& line) { return !line.starts_with("fatlink_holds_"); });
  writeFile(verdicts, join(markers, "\n"));
  return dependencies;
}

}  // namespace

Verdict judgeGuard(const Splitter& splitter, const Session& session, const CompileRequest& request,
                   std::string_view runtimeHeader, const std::string& guard,
                   const std::string& manifest) {
  const Toolchain& toolchain = session.toolchain();
  const std::string text = probeSource(runtimeHeader, guardsToJudge(guard, manifest));
  const Action action{
      .command = {Strings{toolchain.compiler} + request.archs + request.flags.argv(),
                  {},
                  absolutePath(".")},
      .tool = toolchain.fingerprint,
      .outputs = {"verdicts"},
      .cutOff = CutOff::FilesRead,
      .digest = hashOfBytes(text)};
  const StoredFile verdicts =
      session.cache->file(action, std::bind_front(runProbe, splitter, session, request, text),
                          IncludePath(toolchain, request.flags, {}));
  return {contains(split(verdicts.bytes, "\n"), markerOf(guard)), verdicts.inputs};
}

}  // namespace fatlink
