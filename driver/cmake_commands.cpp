// What the CMake package asks about a library. Each command reads the library's description from a
// file, in the options of `fatlink build`. The answers are CMake code that sets variables.
#include "cmake_commands.h"

#include <cstdio>

#include "library_options.h"
#include "plan/cmake.h"
#include "plan/linked_code.h"
#include "plan/listings.h"
#include "step.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink {
namespace {

Arguments describedLibrary(const Strings& argv) {
  const Options own{// The library.
                    {"--work-dir", "DIR"},
                    {"--source", "FILE"},
                    {"--visibility", "NAME"},
                    {"--hide-inlines"},
                    {"--relocatable"},
                    {"--options-file", "FILE"},
                    // The project.
                    {"--cxx-flag", "FLAG"},
                    {"--host-compiler", "PATH"},
                    {"--runtime", "KIND"},
                    // A listing.
                    {"--emit", "KIND"},
                    {"--flags", "FILE"},
                    {"-o", "DIR"},
                    {"-j", "N"}};
  Strings all = readArgumentLines(argv.front());
  append(all, {argv.begin() + 1, argv.end()});
  return {all,
          own + archOptions() + librarySourceOptions() + libraryStepOptions() + sessionOptions(),
          OtherFlags::GoToCompiler};
}

Library cmakeLibrary(const Arguments& arguments) {
  Library library = libraryFrom(arguments, arguments.required("--work-dir"));
  std::vector<CompileUnit> units;
  for (const std::string& source : arguments.values("--source"))
    units.push_back({source, "", true, {source}});
  library.units.insert(library.units.begin(), units.begin(), units.end());
  library.listed.buildDir = library.roots.at(0);
  library.keepsDebugPaths = true;
  if (arguments.has("--visibility"))
    library.hostOptions.push_back("-fvisibility=" + arguments.value("--visibility"));
  if (arguments.has("--hide-inlines"))
    library.hostOptions.emplace_back("-fvisibility-inlines-hidden");
  const Vendor& vendor = *library.targets.vendor;
  library.flags.add(vendor.compiler.flagTable().parse(
      vendor.compiler.flagsFor({.sharedRuntime = arguments.value("--runtime") == "shared"})));
  library.relocatable = arguments.has("--relocatable");
  if (library.relocatable) library.listed.guardHeader = vendor.compiler.runtimeHeader;
  return library;
}

// The same library with one compile for each source, and machine code for each.
Library withoutBatches(Library library) {
  library.relocatable = false;
  library.listed.guardHeader.clear();
  library.listed.batchSize = 1;
  library.listed.batchDir = library.directory + "/listings";
  return library;
}

// What fatlink_add_library must know at once, to make the steps' targets.
std::string describeTargets(const Arguments& arguments) {
  const Library library = withoutBatches(cmakeLibrary(arguments));
  const Vendor& vendor = *library.targets.vendor;
  Strings names;
  for (const std::string& arch : library.targets.archs) names.push_back(archFileName(arch));
  Strings listed;
  if (arguments.has("--manifest"))
    for (const CompileUnit& unit : unitsOfManifest(library.listed)) append(listed, unit.members);
  return cmakeVariable("language", {std::string(vendor.language)}) +
         cmakeVariable("archs", library.targets.archs) + cmakeVariable("arch_names", names) +
         cmakeVariable("listed_sources", listed) +
         cmakeVariable("flags",
                       {spell({vendor.compiler.flagsFor({arguments.values("--cxx-flag"),
                                                         arguments.value("--host-compiler")})})}) +
         cmakeVariable("warnings_as_errors", vendor.compiler.flagsFor({.warningsAsErrors = true})) +
         cmakeVariable("host_link_flags", vendor.linker.standIn.value_or(StandIn()).hostLinkFlags);
}

std::string describeCompiler(const Arguments& arguments) {
  return cmakeVariable("compiler", {sessionFrom(arguments).toolchain().compiler});
}

std::string describePlan(const Arguments& arguments) {
  const Plan plan = planOf(cmakeLibrary(arguments), sessionFrom(arguments));
  const std::string options = arguments.required("--options-file");
  writeFile(options,
            joinOptionPairs(readFile(options), plan.library.targets.vendor->compiler.flagTable()));
  return exportPlan(plan);
}

std::string describeListings(const Arguments& arguments) {
  const ListingRequest request{
      .emit = arguments.required("--emit"),
      .directory = arguments.required("-o"),
      .pattern = environmentVariable("FATLINK_KERNEL"),
      .flags = readFlagRecords(readArgumentLines(arguments.value("--flags"))),
      .jobs = arguments.number("-j", 1, 1024)};
  if (writeListings(planOf(withoutBatches(cmakeLibrary(arguments)), sessionFrom(arguments)),
                    request))
    return format("fatlink: the listings are in {}\n", request.directory);
  warn("FATLINK_KERNEL={} matches no source or function of {}", request.pattern,
       fileName(request.directory));
  return "";
}

}  // namespace

std::string cmakeDirectory() {
  return directoryOf(directoryOf(executablePath())) + "/lib/cmake/fatlink";
}

int runCMakeCommand(const std::string& name, const Strings& argv) {
  static const std::map<std::string, std::string (*)(const Arguments&)> kCommands{
      {"cmake-targets", describeTargets},
      {"cmake-compiler", describeCompiler},
      {"cmake-plan", describePlan},
      {"cmake-listings", describeListings}};
  if (argv.empty()) fail("{} is for fatlink's CMake package", name);
  if (name == "cmake-step") return runCMakeStep(argv);
  if (name == "cmake-link-line") {
    scanLinkLine(argv.at(0), argv.at(1), {argv.begin() + 2, argv.end()});
    return 0;
  }
  if (!kCommands.contains(name))
    fail("unknown command '{}'\n  'fatlink --help' lists the commands", name);
  std::fputs(kCommands.at(name)(describedLibrary(argv)).c_str(), stdout);
  return 0;
}

}  // namespace fatlink
