#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/Magic.h>

#include <cstdio>
#include <set>

#include "budget_options.h"
#include "build/library.h"
#include "build/progress.h"
#include "build/scheduler.h"
#include "commands.h"
#include "step.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "unit_id.h"

namespace fatlink {
namespace {

Options buildInputOptions() {
  return {{"--device-source", "FILE", "a source with device code only; may repeat"},
          {"--spec", "FILE", "a kernel spec to generate sources from"},
          {"--only", "PATTERN", "build only the specialisations that match"},
          {"--manifest", "FILE", "a list of device-only sources and their guards"},
          {"--source-dir", "DIR", "where the manifest's files are; default its own folder"},
          {"--batch-size", "N", "compile about N of a spec's or manifest's sources at a time"},
          {"--build-dir", "DIR", "keep intermediate files there, and rebuild only what changed"},
          {"-j", "N", "run N steps at once; default make's jobserver, else one per processor"}};
}

Options compressOptions() { return {{"--compress", "", "compress the fat binary"}}; }

void checkBuildInputs(const Arguments& arguments) {
  if (arguments.values("--spec").size() + arguments.values("--manifest").size() > 1)
    fail("a library takes one --spec or one --manifest");
  if (arguments.has("--only") && !arguments.has("--spec")) fail("--only needs --spec");
  if (arguments.has("--source-dir") && !arguments.has("--manifest"))
    fail("--source-dir needs --manifest");
  if (arguments.inputs().empty() && !arguments.has("--device-source") && !arguments.has("--spec") &&
      !arguments.has("--manifest"))
    fail("no source given");
}

// By name too, so that a damaged object is reported as one, and not compiled.
bool isLinkInput(const std::string& path) {
  const MappedFile file(path);
  const llvm::StringRef bytes = file.bytes();
  return contains({".o", ".a", ".bc", ".fatbin"}, extensionOf(path)) ||
         (bytes.contains('\0') && llvm::identify_magic(bytes) != llvm::file_magic::unknown);
}

// Adds what is named on the command line.
void addNamedInputs(Library& library, const Arguments& arguments) {
  for (const std::string& input : arguments.inputs()) {
    if (isLinkInput(input))
      library.linkInputs.push_back(input);
    else
      library.units.push_back({input, "", true, {input}});
  }
  for (const std::string& source : arguments.values("--device-source"))
    library.units.push_back({asPath(source), "", false, {source}});
}

// Returns the files that the generator read.
Strings generateSources(const Arguments& arguments, const std::string& folder) {
  Strings words{asPath(arguments.value("--spec")), "-o", folder};
  for (const std::string& pattern : arguments.values("--only"))
    words.push_back("--only=" + pattern);
  if (runGenerate(words) != 0) fail("cannot generate the sources of {}", words.front());
  return split(readFile(folder + "/inputs.txt"), "\n");
}

// Adds the sources of --spec or --manifest, and returns the files that chose them.
Strings addListedSources(Library& library, const Arguments& arguments, const Vendor& vendor) {
  Strings read = arguments.values("--manifest");
  library.manifest = arguments.value("--manifest");
  if (arguments.has("--spec")) {
    const std::string spec = arguments.required("--spec");
    const std::string folder = format("{}/{}", library.folder, kGeneratedFolder);
    read = generateSources(arguments, folder);
    library.manifest = folder + "/manifest.txt";
    // Two specs may generate sources of one name, in folders that count as the same root.
    const std::string name = unitId(spec, {}, arguments.value("--library-name"), library.roots);
    append(library.unitArguments,
           {"-I" + folder, "-I" + directoryOf(asPath(spec)), "--library-name=" + name});
  }
  if (read.empty()) return read;
  library.unitArguments.push_back(format("-ffile-prefix-map={}/=", library.folder));
  const std::vector<CompileUnit> units =
      unitsOfManifest({.manifest = library.manifest,
                       .sourceDir = arguments.value("--source-dir"),
                       .batchDir = format("{}/{}", library.folder, kBatchFolder),
                       .vendorBatchSize = vendor.batchSize(),
                       .batchSize = arguments.number("--batch-size", 1, 1000),
                       .buildDir = library.folder});
  library.units.insert(library.units.end(), units.begin(), units.end());
  return read;
}

void checkSources(const Library& library, const std::string& output) {
  if (library.units.empty() && library.linkInputs.empty())
    fail("{} lists no source", library.manifest);
  std::set<std::string> seen;
  for (const CompileUnit& unit : library.units) {
    refuseToOverwrite(unit.members, output);
    for (const std::string& source : unit.members) {
      if (!isFile(source)) fail("cannot read {}: there is no such file", source);
      if (!seen.insert(absolutePath(source)).second) fail("{} is given twice", source);
    }
  }
}

std::string hashOfVariables(Strings names) {
  append(names, {"CPATH", "CPLUS_INCLUDE_PATH", "SOURCE_DATE_EPOCH"});
  for (std::string& name : names) name = environmentVariable(name.c_str());
  return hashOf(names);
}

Library libraryWithoutInputs(const Arguments& arguments, const ArchList& targets,
                             const std::string& folder) {
  Session session = sessionFrom(arguments);
  session.dryRun = false;
  const Strings& flags = arguments.compilerFlags();
  const ToolchainInfo toolchain = targets.vendor->prepare(session, targets.archs, flags);
  Library library{.folder = folder,
                  .archs = targets.archs,
                  .compiler = toolchain.compiler,
                  .roots = {folder},
                  .environment = hashOfVariables(toolchain.variables),
                  .unitArguments = arguments.forward(codeOptions() + unitOptions()),
                  .linkArguments = arguments.forward(codeOptions() + budgetOptions()),
                  .bundleArguments = arguments.forward(compressOptions())};
  for (const std::string& root : arguments.values("--root"))
    library.roots.push_back(absolutePath(root));
  std::erase_if(library.unitArguments, [](const auto& w) { return w.starts_with("--root="); });
  append(library.unitArguments, toolchain.unitFlags);
  append(library.unitArguments, flags);
  append(library.linkArguments, flags);
  return library;
}

// Options that change what a step prints or leaves behind, but not its output.
Strings displayArguments(const Arguments& arguments) {
  Strings words = arguments.forward({{"-v", "", ""}, {"--keep-temps", "", ""}});
  if (arguments.has("--color") || (onTerminal() && environmentVariable("NO_COLOR").empty()))
    words.emplace_back("--color");
  return words;
}

void runBuildTasks(std::vector<Task> tasks, const Arguments& arguments, const Library& library) {
  putSlowestFirst(tasks, readTimings(library.folder));
  const Strings failed = runTasks(tasks, arguments.number("-j", 1, kMaxChildren),
                                  displayArguments(arguments), stampsFor(library));
  if (!failed.empty())
    fail("cannot build {}\n  failed: {}", arguments.value("-o"), join(failed, "\n  failed: "));
}

Strings buildIn(const std::string& folder, const Arguments& arguments, const std::string& output) {
  const ArchList targets = archsFrom(arguments);
  Library library = libraryWithoutInputs(arguments, targets, folder);
  addNamedInputs(library, arguments);
  Strings dependencies = addListedSources(library, arguments, *targets.vendor);
  refuseToOverwrite(dependencies, arguments.value("-o"));
  checkSources(library, arguments.value("-o"));

  const std::vector<Task> tasks = tasksOf(library);
  if (arguments.has("--dry-run")) {
    for (const Task& task : tasks) std::puts(spell(commandOf(task, {})).c_str());
    return {};
  }
  runBuildTasks(tasks, arguments, library);
  copyFile(tasks.back().output, output);
  if (wantsDepfile(arguments)) append(dependencies, sourceFilesOf(tasks, folder));
  return dependencies;
}

int runBuild(const Arguments& arguments) {
  checkBuildInputs(arguments);
  budgetsFrom(arguments);  // A faulty one must not wait for the link to be noticed.
  maxThreadsFrom(arguments);
  produce(arguments, [&](const std::string& output) {
    if (!arguments.has("--build-dir") || arguments.has("--dry-run"))
      return buildIn(TempDir(arguments.has("--keep-temps")).path(), arguments, output);
    const std::string folder = absolutePath(arguments.required("--build-dir"));
    makeDirectories(folder);
    const FileLock oneBuildAtATime(folder + "/build.lock");
    return buildIn(folder, arguments, output);
  });
  return 0;
}

}  // namespace

DriverCommand buildCommand() {
  Options output = outputOptions();
  std::erase_if(output, [](const Option& option) { return option.name == "--work-dir"; });
  return {"build",
          "--arch=LIST [options] [compiler flags] SOURCE|OBJECT|ARCHIVE... -o HOST.o",
          "run every step, from sources to one object that a C++ program links",
          archOptions() + output + buildInputOptions() + codeOptions() + compressOptions() +
              budgetOptions() + depfileOptions() + unitOptions() + sessionOptions(),
          OtherFlags::GoToCompiler,
          runBuild};
}

}  // namespace fatlink
