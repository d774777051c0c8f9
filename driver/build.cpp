#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/Magic.h>

#include <cstdio>

#include "commands.h"
#include "library_options.h"
#include "plan/progress.h"
#include "plan/run.h"
#include "step.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

void checkBuildInputs(const Arguments& arguments) {
  if (arguments.values("--spec").size() + arguments.values("--manifest").size() > 1)
    fail("a library takes one --spec or one --manifest");
  if (arguments.has("--only") && !arguments.has("--spec")) fail("--only needs --spec");
  if (arguments.has("--source-dir") && !arguments.has("--manifest"))
    fail("--source-dir needs --manifest");
  if (arguments.inputs().empty() && !arguments.has("--device-source") && !arguments.has("--spec") &&
      !arguments.has("--manifest") && !arguments.has("--standalone-source"))
    fail("no source given");
}

// By name too, so that a damaged object is reported as one, and not compiled.
bool isLinkInput(const std::string& path) {
  const MappedFile file(path);
  const llvm::StringRef bytes = file.bytes();
  return contains({".o", ".a", ".bc", ".fatbin"}, extensionOf(path)) ||
         (bytes.contains('\0') && llvm::identify_magic(bytes) != llvm::file_magic::unknown);
}

void addPlainInputs(Library& library, const Strings& inputs) {
  std::vector<CompileUnit> units;
  for (const std::string& input : inputs) {
    if (isLinkInput(input))
      library.linkInputs.push_back(input);
    else
      units.push_back({input, "", true, {input}});
  }
  library.units.insert(library.units.begin(), units.begin(), units.end());
}

// Returns the files that the generator read.
Strings generateSources(Library& library, const Strings& patterns) {
  const std::string generated = directoryOf(library.listed.manifest);
  Strings argv{library.spec, "-o", generated};
  for (const std::string& pattern : patterns) argv.push_back("--only=" + pattern);
  if (runGenerate(argv) != 0) fail("cannot generate the sources of {}", library.spec);
  library.flags.add(library.targets.vendor->compiler.flagTable().parse(
      {"-I" + generated, "-I" + directoryOf(library.spec)}));
  return split(readFile(generated + "/inputs.txt"), "\n");
}

void checkSources(const Plan& plan, const std::string& output) {
  if (plan.units.empty() && plan.library.linkInputs.empty())
    fail("{} lists no source", plan.library.listed.manifest);
  for (const CompileUnit& unit : plan.units) {
    refuseToOverwrite(unit.members, output);
    for (const std::string& source : unit.members)
      if (!isFile(source)) fail("cannot read {}: there is no such file", source);
  }
}

RunOptions runOptionsFrom(const Arguments& arguments, const Session& session) {
  Strings display = arguments.forward({{"-v"}, {"--keep-temps"}});
  if (arguments.has("--color") || (onTerminal() && environmentVariable("NO_COLOR").empty()))
    display.emplace_back("--color");
  return {arguments.number("-j", 1, kMaxChildren), display, session.fanning()};
}

// Returns the files that the build read.
Strings buildIn(const std::string& directory, const Arguments& arguments,
                const std::string& output) {
  const Session session = sessionFrom(arguments, nullptr, directory);
  Library library = libraryFrom(arguments, directory);
  if (library.flags.has(Role::SideFile) && !arguments.has("--build-dir"))
    warn("{} writes files beside the objects\n  pass --build-dir to keep them",
         library.flags.only({Role::SideFile}).front().argv.front());
  addPlainInputs(library, arguments.inputs());
  append(library.linkInputs, session.toolchain().archivesNamedBy(library.flags));
  library.flags = library.flags.without({Role::Library, Role::LibraryDirectory});
  Strings read = library.spec.empty() ? arguments.values("--manifest")
                                      : generateSources(library, arguments.values("--only"));
  refuseToOverwrite(read, arguments.value("-o"));
  const Plan plan = planOf(std::move(library), session);
  checkSources(plan, arguments.value("-o"));

  if (arguments.has("--dry-run")) {
    const std::string real =
        arguments.has("--build-dir") ? absolutePath(arguments.required("--build-dir")) : directory;
    forEachStaleTask(plan, real,
                     [](const Task& task) { std::puts(spell(commandOf(task, {})).c_str()); });
    return {};
  }
  for (const std::string& note : plan.notes) std::printf("fatlink: note: %s\n", note.c_str());
  copyFile(runPlan(plan, runOptionsFrom(arguments, session), arguments.value("-o")), output);
  if (wantsDepfile(arguments)) append(read, sourceFilesOf(plan));
  return read;
}

int runBuild(const Arguments& arguments) {
  checkBuildInputs(arguments);
  produce(arguments, [&](const std::string& output) {
    if (!arguments.has("--build-dir") || arguments.has("--dry-run"))
      return buildIn(TempDir(arguments.has("--keep-temps")).path(), arguments, output);
    const std::string directory = absolutePath(arguments.required("--build-dir"));
    makeDirectories(directory);
    const FileLock oneBuildAtATime(directory + "/build.lock");
    return buildIn(directory, arguments, output);
  });
  return 0;
}

}  // namespace

DriverCommand buildCommand() {
  Options output = outputOptions();
  std::erase_if(output, [](const Option& option) { return option.name == "--work-dir"; });
  const Options own{
      {"--only", "PATTERN", "build only the specialisations that match"},
      {"--build-dir", "DIR", "keep intermediate files there, and rebuild only what changed"},
      {"-j", "N", "run N steps at once; default make's jobserver, else one per processor"}};
  return {"build",
          "--arch=LIST [options] [compiler flags] SOURCE|OBJECT|ARCHIVE... -o HOST.o",
          "run every step, from sources to one object that a C++ program links",
          archOptions() + output + librarySourceOptions() + own + libraryStepOptions() +
              depfileOptions() + sessionOptions(),
          OtherFlags::GoToCompiler,
          runBuild};
}

}  // namespace fatlink
