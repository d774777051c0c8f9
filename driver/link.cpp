#include "budget_options.h"
#include "commands.h"
#include "guards.h"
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
  if (arguments.inputs().empty()) fail("no input given");
  LinkJob job{.arch = target.archs.front(),
              .inputs = withoutExcluded(arguments.inputs()),
              .flags = arguments.compilerFlags(),
              .maxThreads = maxThreadsFrom(arguments),
              .lto = arguments.has("--lto"),
              .keepRegistered = arguments.has("--keep-registered")};

  std::optional<TempDir> temp;
  if (const Strings lazy = withoutExcluded(arguments.values("--if-needed")); !lazy.empty()) {
    job.inputs.push_back(temp.emplace(session.keepTemps).file("if-needed.a"));
    writeArchive(job.inputs.back(), lazy);
  }
  produce(arguments, [&](const std::string& output) {
    job.output = output;
    target.vendor->link(session, job);
    if (!budgets.empty() && !session.dryRun)
      budgets.check(readImagesOf(output, {}).front(), job.arch);
    return Strings();
  });
  return 0;
}

}  // namespace

DriverCommand linkCommand() {
  const Options own{
      {"--if-needed", "OBJECT", "link it only if it defines something needed, as in an archive"},
      {"--keep-registered", "", "link every archive member whose host half registers something"}};
  return {
      "link",
      "--arch=ARCH [options] OBJECT|ARCHIVE|BITCODE... -o ELF",
      "link device objects into one architecture's image",
      archOptions() + outputOptions() + codeOptions() + own + budgetOptions() + sessionOptions(),
      OtherFlags::GoToCompiler,
      runLink};
}

}  // namespace fatlink
