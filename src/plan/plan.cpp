#include "plan/plan.h"

#include <algorithm>

#include "compile/unit_id.h"
#include "plan/source_archs.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

Strings stepArgv(const Plan& plan, const std::string& step) {
  return {step, "--work-dir=" + plan.library.directory, "--compiler=" + plan.toolchain.compiler};
}

// What every compile of the library takes.
Strings unitArguments(const Library& library) {
  const Strings roots = rootsOf(library);
  // Two specs may generate sources of one name, in directories that count as the same root.
  const std::string name =
      library.spec.empty() ? library.name : unitId(library.spec, {}, library.name, roots);
  Strings argv = Strings{"--library-name=" + name} + library.compileOptions;
  for (const std::string& root : roots) argv.push_back("--root=" + root);
  if (library.listed.manifest.empty()) return argv;
  for (const std::string_view part : {kGeneratedDirectory, kBatchDirectory})
    argv.push_back(format("-f{0}-prefix-map={1}/{2}/={2}/",
                          library.keepsDebugPaths ? "macro" : "file", library.directory, part));
  return argv;
}

void addCompiles(Plan& plan, size_t index, const Strings& archs) {
  const CompileUnit& unit = plan.units[index];
  Strings whole = unit.flags;
  if (archs != plan.library.targets.archs) whole.push_back("--arch=" + join(archs, ","));
  if (unit.standalone || plan.library.relocatable) {
    if (!unit.standalone) whole.emplace_back("--relocatable");
    return plan.objects.compiles.push_back({index, whole});
  }
  Strings device = unit.flags;
  if (!unit.guard.empty())
    append(device, {"--guard=" + unit.guard, "--manifest=" + plan.library.listed.manifest});
  for (ImagePlan& image : plan.images)
    if (contains(archs, image.arch)) image.compiles.compiles.push_back({index, device});
  if (unit.hasHostCode) plan.hostHalves.compiles.push_back({index, whole});
}

// A spec's tables must not name the kernels of a family that is left out.
void omitFamily(Plan& plan, const CompileUnit& member) {
  const std::string flag = "-DFATLINK_OMIT_" + member.family;
  for (CompileUnit& unit : plan.units) {
    const auto isTables = [](const std::string& source) { return source.ends_with("_tables.cu"); };
    if (std::ranges::none_of(unit.members, isTables) || contains(unit.flags, flag)) continue;
    unit.flags.push_back(flag);
    plan.notes.push_back(format("the family {} is not built, since it is only for {}",
                                member.family, join(member.archs, ", ")));
  }
}

void addUnits(Plan& plan, const Session& session) {
  const ArchList& targets = plan.library.targets;
  std::vector<Strings> archs;
  for (const CompileUnit& unit : plan.units) {
    if (!archs.emplace_back(archsOf(unit, targets, session)).empty()) continue;
    if (!unit.family.empty())
      omitFamily(plan, unit);
    else
      warn("{} is not built: it is for {}, and the library for {}", join(unit.members, ", "),
           join(unit.archs, ", "), join(targets.archs, ", "));
  }
  for (size_t i = 0; i < archs.size(); ++i)
    if (!archs[i].empty()) addCompiles(plan, i, archs[i]);
}

// Checking and building a precompiled header takes about as long as six compiles save with it.
void skipHeaderIfFew(CompileGroup& group) {
  constexpr size_t kLeastCompiles = 6;
  if (group.compiles.size() < kLeastCompiles) group.argv.emplace_back("--no-pch");
}

}  // namespace

Plan planOf(Library library, Session session) {
  session.dryRun = false;
  Plan plan{.library = std::move(library),
            .toolchain = session.toolchain(),
            .toolchainId = session.saveToolchain()};
  const Library& given = plan.library;
  plan.info = given.targets.vendor->compiler.prepare(session, given.targets.archs, given.flags);
  plan.units = unitsOf(given);

  const Strings half = unitArguments(given) + plan.info.unitFlags;
  for (const std::string& arch : given.targets.archs) {
    const Strings target{"--arch=" + arch};
    plan.images.push_back(
        {arch,
         {archFileName(arch), stepArgv(plan, "compile") + target + half},
         stepArgv(plan, "link") + target + given.linkOptions + given.budgetOptions});
  }
  // Host code is always position-independent, so that a shared library can hold it.
  const Strings host =
      Strings{"--arch=" + join(given.targets.archs, ","), "-fPIC"} + given.hostOptions;
  plan.hostHalves = {"host", stepArgv(plan, "host") + half + host};
  plan.objects = {"object",
                  stepArgv(plan, "object") + unitArguments(given) + host + given.bundleOptions};
  plan.bundle = stepArgv(plan, "bundle") + given.bundleOptions;
  plan.embed = stepArgv(plan, "embed") + given.embedOptions;
  addUnits(plan, session);
  skipHeaderIfFew(plan.hostHalves);
  for (ImagePlan& image : plan.images) {
    skipHeaderIfFew(image.compiles);
    if (image.compiles.compiles.empty()) image.link.emplace_back("--allow-empty");
  }
  if (!plan.objects.compiles.empty())
    append(plan.embed, Strings{host.front()} + given.budgetOptions);
  return plan;
}

bool Plan::needsImages(const Strings& linkInputs) const {
  return !linkInputs.empty() || objects.compiles.empty() ||
         std::ranges::any_of(images, [](auto& image) { return !image.compiles.compiles.empty(); });
}

Strings withOwnArguments(Strings argv, const Strings& own) {
  const auto isArch = [](const std::string& argument) { return argument.starts_with("--arch="); };
  if (std::ranges::any_of(own, isArch)) std::erase_if(argv, isArch);
  return argv + own;
}

// The program's own link may take any member of an archive, whose kernels must then be there.
Strings argumentsToLink(const Strings& linkInputs) {
  Strings argv = linkInputs;
  if (std::ranges::any_of(linkInputs,
                          [](const auto& path) { return isArchive(MappedFile(path).bytes()); }))
    argv.insert(argv.begin(), "--keep-registered");
  return argv;
}

Strings argumentsToEmbed(const Strings& linkInputs, const Strings& standaloneObjects) {
  Strings argv;
  for (const std::string& input : linkInputs) argv.push_back("--linked=" + input);
  for (const std::string& object : standaloneObjects) argv.push_back("--standalone=" + object);
  return argv;
}

}  // namespace fatlink
