#include "budget_options.h"
#include "commands.h"
#include "elf/host_object.h"
#include "step.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"
#include "vendor/split_variables.h"

namespace fatlink {
namespace {

// Host objects go into the output. Archives stay with the program's own link, and are only read
// for what their members will want registered.
Strings objectsToMerge(const Strings& inputs) {
  Strings objects;
  for (const std::string& input : inputs) {
    if (isHostObject(MappedFile(input).bytes()))
      objects.push_back(input);
    else if (!isArchive(MappedFile(input).bytes()))
      fail("{}: neither a host object nor an archive", input);
  }
  return objects;
}

// A link has checked the fat binary's kernels.
void checkBudgets(const Budgets& budgets, const Strings& standaloneObjects) {
  if (budgets.empty()) return;
  for (const std::string& object : standaloneObjects)
    for (const Vendor* vendor : vendors())
      for (const Image& image : vendor->reader.inspect(MappedFile(object).bytes(), object, {}))
        budgets.check(image, image.arch);
}

int runEmbed(const Arguments& arguments) {
  const Strings& inputs = arguments.inputs();
  const Strings standalone = arguments.values("--standalone");
  if (inputs.empty() && standalone.empty()) fail("no fat binary given");
  const Vendor& vendor =
      inputs.empty() ? *archsFrom(arguments).vendor : vendorOfFile(inputs.front());
  const Session session = sessionFrom(arguments, &vendor);
  const TempDir temp(session.keepTemps);
  EmbedJob job;
  if (!inputs.empty()) job = {inputs.front(), {inputs.begin() + 1, inputs.end()}, temp.path()};
  for (const std::string& input : arguments.values("--linked"))
    if (isHostObject(MappedFile(input).bytes()) || isArchive(MappedFile(input).bytes()))
      job.inputs.push_back(input);

  produce(arguments, [&](const std::string& output) {
    if (!session.dryRun) checkBudgets(budgetsFrom(arguments), standalone);
    Strings objects = objectsToMerge(job.inputs + standalone);
    if (!inputs.empty()) append(objects, vendor.linker.embed(session, job));
    if (!inputs.empty() && !session.dryRun)
      append(objects, guardAgainstSplitVariables(
                          job,
                          {arguments.values("--beside"), arguments.values("--beside-shared"),
                           arguments.values("--allow-copies")},
                          elfHeaderOf(MappedFile(objects.back()).bytes()).machine));
    writeFile(temp.file("objects"), formatResponseFile(objects));
    const std::string joined = temp.file("joined.o");  // lld cannot write to a path with a % in it.
    session.runTool(
        {{vendor.linker.hostLinker(session), "-r", "@" + temp.file("objects"), "-o", joined}},
        "join the host objects");
    if (!session.dryRun) copyFile(joined, output);
    return Strings();
  });
  return 0;
}

}  // namespace

DriverCommand embedCommand() {
  const Options own{
      {"--linked", "FILE", "an input of the device link that may have a host half"},
      {"--beside", "FILE", "a library with its own image; a variable in both is an error"},
      {"--beside-shared", "FILE"},
      {"--standalone", "OBJECT", "an object with its own image; budgets apply to it"},
      {"--arch", "LIST", "names the vendor if there is no fat binary"}};
  return {"embed",
          "FATBIN [HOST.o|ARCHIVE...] -o OBJECT",
          "join host objects and a fat binary into one object that registers itself",
          outputOptions() + own + copyOptions() + budgetOptions() + sessionOptions(),
          OtherFlags::AreErrors,
          runEmbed};
}

}  // namespace fatlink
