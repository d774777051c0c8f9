#include "plan/run.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <unordered_set>

#include "compile/unit_id.h"
#include "plan/scheduler.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink {
namespace {

Task newTask(const Plan& plan, const Strings& argv, const std::string& subject,
             const std::string& output) {
  Task task{.title = argv.front() + " " + subject,
            .arguments = argv,
            .inputs = {executablePath(), plan.toolchain.compiler},
            .output = output,
            .toolchain = plan.toolchain.fingerprint};
  append(task.arguments, {"-o", output, "--keep-unchanged"});
  return task;
}

// Adds a task for each compile, under its unit's index, and returns their outputs.
Strings addCompileTasks(std::multimap<size_t, Task>& tasks, const Plan& plan,
                        const CompileGroup& group) {
  const Library& library = plan.library;
  const Strings roots = rootsOf(library);
  const Strings flags = library.flags.argv();
  Strings objects;
  for (const Compile& compile : group.compiles) {
    // Sources in different directories may have one name.
    const std::string& source = plan.units[compile.unit].source;
    objects.push_back(format("{}/{}/{:.100}-{:.8}.o", library.directory, group.name,
                             fileName(source), unitId(source, {}, "", roots)));
    tasks.emplace(compile.unit, compileTask(plan, group, compile, flags, objects.back()));
  }
  return objects;
}

// Each task follows those whose outputs it reads. The last one writes the host object.
std::vector<Task> tasksOf(const Plan& plan) {
  const Library& library = plan.library;
  std::vector<Task> tasks;
  const auto add = [&](const Strings& argv, const std::string& subject, const std::string& name,
                       const Strings& inputs) {
    Task& task = tasks.emplace_back(newTask(plan, argv, subject, library.directory + "/" + name));
    append(task.inputs, inputs);
    return task.output;
  };

  // Compiles start in the order of their units, which a manifest lists heaviest first.
  std::multimap<size_t, Task> compiles;
  std::vector<Strings> objects;
  objects.reserve(plan.images.size());
  for (const ImagePlan& image : plan.images)
    objects.push_back(addCompileTasks(compiles, plan, image.compiles));
  Strings embedded = addCompileTasks(compiles, plan, plan.hostHalves);
  const Strings standalone = addCompileTasks(compiles, plan, plan.objects);
  tasks.reserve(compiles.size() + plan.images.size() + 2);
  for (auto& [unit, task] : compiles) tasks.push_back(std::move(task));

  if (plan.needsImages(library.linkInputs)) {
    const Strings linked = argumentsToLink(library.linkInputs);
    Strings images;
    for (size_t i = 0; i < objects.size(); ++i) {
      const ImagePlan& image = plan.images[i];
      images.push_back(add(image.link + library.flags.argv() + objects[i] + linked, image.arch,
                           image.compiles.name + ".elf", objects[i] + library.linkInputs));
    }
    embedded.insert(embedded.begin(), add(plan.bundle + images, join(library.targets.archs, ", "),
                                          "library.fatbin", images));
  }
  add(plan.embed + embedded + argumentsToEmbed(library.linkInputs, standalone), "the device code",
      "library.o", embedded + library.linkInputs + standalone);
  return tasks;
}

Strings membersOf(const Plan& plan) {
  Strings sources;
  for (const CompileUnit& unit : plan.units) append(sources, unit.members);
  return sources;
}

bool isWrittenByBuild(std::string_view file, const std::string& directory) {
  return file.starts_with(format("{}/{}/", directory, kGeneratedDirectory)) ||
         file.starts_with(format("{}/{}/", directory, kBatchDirectory));
}

}  // namespace

Task compileTask(const Plan& plan, const CompileGroup& group, const Compile& compile,
                 const Strings& flags, const std::string& output) {
  const CompileUnit& unit = plan.units[compile.unit];
  std::string subject = fileName(unit.members.front());
  if (unit.members.size() > 1) subject += format(" and {} more", unit.members.size() - 1);
  for (const ImagePlan& image : plan.images)
    if (image.compiles.name == group.name) subject += " for " + image.arch;

  Task task = newTask(plan, group.argv, subject, output);
  task.hasDepfile = true;
  task.arguments =
      withOwnArguments(task.arguments + Strings{"-MF", depfileOf(task)} + flags, compile.argv);
  task.arguments.push_back(unit.source);
  task.inputs.push_back(unit.source);
  // A large library has a hundred thousand of these, all in memory at once.
  task.arguments.shrink_to_fit();
  task.inputs.shrink_to_fit();
  return task;
}

std::string runPlan(const Plan& plan, const RunOptions& options, const std::string& what) {
  std::vector<Task> tasks = tasksOf(plan);
  std::string object = tasks.back().output;
  putSlowestFirst(tasks, readTimings(plan.library.directory));
  const Strings failed =
      runTasks(tasks, options.jobs, options.display + Strings{"--toolchain=" + plan.toolchainId},
               {plan.toolchain, plan.library.flags, membersOf(plan)}, options.fanning);
  if (!failed.empty()) fail("cannot build {}\n  failed: {}", what, join(failed, "\n  failed: "));
  return object;
}

Strings sourceFilesOf(const Plan& plan) {
  const std::vector<Task> tasks = tasksOf(plan);
  const std::string& directory = plan.library.directory;
  const std::string real = realPath(directory);
  std::unordered_set<std::string> seen;
  for (const Task& task : tasks) seen.insert(task.output);
  Strings files;
  for (const Task& task : tasks) {
    for (std::string& file : filesReadBy(task)) {
      if (!seen.insert(file).second) continue;
      // A batch names its members by way of the directory, which may be a temporary one.
      if (file.starts_with(directory + "/")) file = realPath(file);
      if (!isWrittenByBuild(file, real)) files.push_back(file);
    }
  }
  return files;
}

void forEachStaleTask(const Plan& plan, const std::string& directory,
                      const std::function<void(const Task&)>& visit) {
  const std::string& scratch = plan.library.directory;
  const auto moved = [&](Strings items) {
    for (std::string& item : items) item = replaceAll(item, scratch, directory);
    return items;
  };
  const FlagTable& table = plan.library.targets.vendor->compiler.flagTable();
  const IncludePath includePath(plan.toolchain, table.parse(moved(plan.library.flags.argv())),
                                moved(membersOf(plan)));
  InputChecker checker(includePath);

  std::unordered_set<std::string> changed;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch)) {
    const std::string file = moved({entry.path()}).front();
    if (entry.is_regular_file() && (!isFile(file) || readFile(file) != readFile(entry.path())))
      changed.insert(file);
  }
  const auto hasChanged = [&](const std::filesystem::path& file) {
    return changed.contains(file) || changed.contains(file.lexically_normal());
  };
  for (Task& planned : tasksOf(plan)) {
    Task task = std::move(planned);
    task.arguments = moved(task.arguments);
    task.inputs = moved(task.inputs);
    task.output = moved({task.output}).front();
    if (isUpToDate(task, checker) && std::ranges::none_of(filesReadBy(task), hasChanged)) continue;
    changed.insert(task.output);
    visit(task);
  }
}

}  // namespace fatlink
