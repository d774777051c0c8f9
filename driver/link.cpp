#include "budget_options.h"
#include "commands.h"
#include "compile/guards.h"
#include "inspect/reading.h"
#include "step.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

Strings withoutExcluded(Strings objects) {
  std::erase_if(
      objects, [](const std::string& path) { return MappedFile(path).bytes() == kExcludedObject; });
  return objects;
}

int runLink(const Arguments& arguments) {
  const ArchList target = oneArchFrom(arguments);
  const Session session = sessionFrom(arguments);
  const Budgets budgets = budgetsFrom(arguments);
  if (arguments.inputs().empty() && !arguments.has("--allow-empty")) fail("no input given");
  LinkJob job{.arch = target.archs.front(),
              .inputs = withoutExcluded(arguments.inputs()),
              .flags = arguments.flags().kept(),
              .maxThreads = maxThreadsFrom(arguments),
              .lto = arguments.has("--lto"),
              .keepRegistered = arguments.has("--keep-registered")};
  if (job.flags.has(Role::Library))
    append(job.inputs, session.toolchain().archivesNamedBy(job.flags));

  std::optional<TempDir> temp;
  Strings lazyObjects;
  for (const std::string& file : withoutExcluded(arguments.values("--if-needed")))
    (isArchive(MappedFile(file).bytes()) ? job.ifNeeded : lazyObjects).push_back(file);
  if (!lazyObjects.empty()) {
    job.ifNeeded.insert(job.ifNeeded.begin(), temp.emplace(session.keepTemps).file("if-needed.a"));
    writeArchive(job.ifNeeded.front(), lazyObjects);
  }
  append(job.inputs, job.ifNeeded);
  produceAndLog("link", arguments, session, [&](const std::string& output) {
    job.output = output;
    target.vendor->linker.link(session, job);
    session.tally().note(Tally::Linked);
    if (!budgets.empty() && !session.dryRun)
      budgets.check(readImagesOf(output, {}).front(), job.arch);
    if (!wantsDepfile(arguments)) return Strings();
    const Toolchain& toolchain = session.toolchain();
    Strings files =
        arguments.inputs() + arguments.values("--if-needed") + toolchain.archivesNamedBy(job.flags);
    for (const std::string& file : Strings(files)) append(files, filesOfThinArchive(file));
    return files + toolchain.dependencies;
  });
  return 0;
}

}  // namespace

DriverCommand linkCommand() {
  const Options own{
      {"--allow-empty"},
      {"--if-needed", "OBJECT", "link it only if it defines something needed, as in an archive"},
      {"--keep-registered", "", "link every archive member whose host half registers something"}};
  return {"link",
          "--arch=ARCH [options] OBJECT|ARCHIVE|BITCODE... -o ELF",
          "link device objects into one architecture's image",
          archOptions() + outputOptions() + codeOptions() + own + budgetOptions() +
              depfileOptions() + sessionOptions(),
          OtherFlags::GoToCompiler,
          runLink};
}

}  // namespace fatlink
