#include "plan/listings.h"

#include <fnmatch.h>

#include <filesystem>
#include <set>

#include "compile/guards.h"
#include "core/manifest.h"
#include "plan/run.h"
#include "plan/scheduler.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// The name of each unit's listings, or "" where the pattern does not ask for them.
Strings listingNames(const Plan& plan, const std::string& pattern) {
  const auto matches = [&](const std::string& name) {
    return pattern.empty() || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  std::set<std::string> byFunction;
  if (const std::string& manifest = plan.library.listed.manifest; !manifest.empty())
    for (const ManifestEntry& entry : parseManifest(readFile(manifest), manifest))
      if (matches(entry.function)) byFunction.insert(fileName(entry.file));

  Strings names;
  std::set<std::string> taken;
  for (const CompileUnit& unit : plan.units) {
    const std::string file = fileName(unit.members.front());
    const std::string stem = std::filesystem::path(file).stem();
    std::string name = stem;
    for (int copy = 2; !taken.insert(name).second; ++copy) name = format("{}.{}", stem, copy);
    names.push_back(matches(name) || matches(file) || byFunction.contains(file) ? name : "");
  }
  return names;
}

void deliverListing(const std::string& from, const std::string& to) {
  const MappedFile text(from);
  makeDirectories(directoryOf(to));
  if (text.bytes() == kExcludedObject)
    std::filesystem::remove(to);
  else
    updateFile(to, text.bytes());
}

void removeOtherListings(const std::string& directory, const Strings& listings) {
  const std::set<std::string> current(listings.begin(), listings.end());
  for (const auto& file : std::filesystem::recursive_directory_iterator(directory))
    if (file.is_regular_file() && !current.contains(file.path())) std::filesystem::remove(file);
}

}  // namespace

bool writeListings(const Plan& plan, const ListingRequest& request) {
  const Strings names = listingNames(plan, request.pattern);
  const std::string& extension =
      request.emit == "ir" ? plan.info.irExtension : plan.info.assemblyExtension;
  // Tasks write into a work directory of their own, which keeps their times out of the report.
  const std::string work = plan.library.directory + "/listings";
  std::vector<Task> tasks;
  Strings listings;
  const auto add = [&](const CompileGroup& group, Compile compile, const std::string& arch) {
    if (names[compile.unit].empty()) return;
    listings.push_back(format("{}/{}/{}{}", request.directory, archFileName(arch),
                              names[compile.unit], extension));
    append(compile.argv, {"--emit=" + request.emit, "--work-dir=" + work});
    const std::string& source = plan.units[compile.unit].members.front();
    tasks.push_back(compileTask(plan, group, compile,
                                request.flags.at(request.flags.contains(source) ? source : ""),
                                format("{}/{}", work, hashOf({listings.back()}))));
  };
  for (const ImagePlan& image : plan.images)
    for (const Compile& compile : image.compiles.compiles) add(image.compiles, compile, image.arch);
  for (const Compile& compile : plan.objects.compiles) {
    const Strings argv = withOwnArguments(plan.objects.argv, compile.argv);
    for (const std::string& arch : split(valuesAfter(argv, "--arch=").front(), ","))
      add(plan.objects, {compile.unit, withOwnArguments(compile.argv, {"--arch=" + arch})}, arch);
  }
  if (tasks.empty()) return false;

  if (const Strings failed = runTasks(tasks, request.jobs, {"--toolchain=" + plan.toolchainId});
      !failed.empty())
    fail("cannot {}", failed.front());
  for (size_t i = 0; i < tasks.size(); ++i) deliverListing(tasks[i].output, listings[i]);
  if (request.pattern.empty()) removeOtherListings(request.directory, listings);
  return true;
}

}  // namespace fatlink
