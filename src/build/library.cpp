#include "build/library.h"

#include <unordered_set>

#include "arch_list.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "unit_id.h"

namespace fatlink {
namespace {

// Sources in different folders may have one name.
std::string objectName(const Library& library, const CompileUnit& unit) {
  return format("{:.100}-{:.8}.o", fileName(unit.source),
                unitId(unit.source, {}, "", library.roots));
}

std::string unitTitle(const CompileUnit& unit) {
  if (unit.members.size() < 2) return fileName(unit.source);
  return format("{} and {} more", fileName(unit.members.front()), unit.members.size() - 1);
}

Task newTask(const Library& library, const std::string& step, const std::string& subject,
             const std::string& output) {
  const std::string path = library.folder + "/" + output;
  return {.title = step + " " + subject,
          .arguments = {step, "-o", path, "--keep-unchanged", "--work-dir=" + library.folder,
                        "--compiler=" + library.compiler},
          .inputs = {executablePath(), library.compiler},
          .output = path,
          .environment = library.environment};
}

void addInputs(Task& task, const Strings& files) {
  append(task.arguments, files);
  append(task.inputs, files);
}

void addUnit(Task& task, const Library& library, const CompileUnit& unit) {
  task.hasDepfile = true;
  append(task.arguments, {"-MF", depfileOf(task)});
  for (const std::string& root : library.roots) task.arguments.push_back("--root=" + root);
  append(task.arguments, library.unitArguments);
  addInputs(task, {unit.source});
}

Task compileTask(const Library& library, const CompileUnit& unit, const std::string& arch) {
  Task task = newTask(library, "compile", unitTitle(unit) + " for " + arch,
                      archFileName(arch) + "/" + objectName(library, unit));
  task.arguments.push_back("--arch=" + arch);
  if (!unit.guard.empty())
    append(task.arguments, {"--guard=" + unit.guard, "--manifest=" + library.manifest});
  addUnit(task, library, unit);
  return task;
}

Task hostTask(const Library& library, const CompileUnit& unit) {
  Task task = newTask(library, "host", unitTitle(unit), "host/" + objectName(library, unit));
  task.arguments.push_back("--arch=" + join(library.archs, ","));
  addUnit(task, library, unit);
  return task;
}

Task linkTask(const Library& library, const std::string& arch, const Strings& objects) {
  Task task = newTask(library, "link", arch, archFileName(arch) + ".elf");
  append(task.arguments, {"--arch=" + arch, "--keep-registered"});
  append(task.arguments, library.linkArguments);
  addInputs(task, objects);
  addInputs(task, library.linkInputs);
  return task;
}

Task bundleTask(const Library& library, const Strings& images) {
  Task task = newTask(library, "bundle", join(library.archs, ", "), "library.fatbin");
  append(task.arguments, library.bundleArguments);
  addInputs(task, images);
  return task;
}

Task embedTask(const Library& library, const std::string& fatBinary, const Strings& hostObjects) {
  Task task = newTask(library, "embed", "the fat binary", "library.o");
  addInputs(task, {fatBinary});
  addInputs(task, hostObjects);
  for (const std::string& input : library.linkInputs) task.arguments.push_back("--linked=" + input);
  append(task.inputs, library.linkInputs);
  return task;
}

}  // namespace

std::vector<Task> tasksOf(const Library& library) {
  std::vector<Task> tasks;
  const auto add = [&](Task task) { return tasks.emplace_back(std::move(task)).output; };

  std::vector<Strings> objects(library.archs.size());
  Strings hostObjects;
  for (const CompileUnit& unit : library.units) {
    for (size_t i = 0; i < objects.size(); ++i)
      objects[i].push_back(add(compileTask(library, unit, library.archs[i])));
    if (unit.hasHostCode) hostObjects.push_back(add(hostTask(library, unit)));
  }
  Strings images;
  for (size_t i = 0; i < objects.size(); ++i)
    images.push_back(add(linkTask(library, library.archs[i], objects[i])));
  const std::string fatBinary = add(bundleTask(library, images));
  add(embedTask(library, fatBinary, hostObjects));
  return tasks;
}

SourceStamps stampsFor(const Library& library) {
  Strings sources;
  for (const CompileUnit& unit : library.units) append(sources, unit.members);
  return {sources, library.unitArguments};
}

Strings sourceFilesOf(const std::vector<Task>& tasks, const std::string& folder) {
  std::unordered_set<std::string> seen;
  for (const Task& task : tasks) seen.insert(task.output);
  const auto isIn = [real = realPath(folder)](const std::string& file, std::string_view part) {
    return file.starts_with(format("{}/{}/", real, part));
  };
  Strings files;
  for (const Task& task : tasks) {
    for (std::string& file : filesReadBy(task)) {
      if (!seen.insert(file).second) continue;
      // A batch names its members by way of the folder, which may be a temporary one.
      if (file.starts_with(folder + "/")) file = realPath(file);
      if (!isIn(file, kGeneratedFolder) && !isIn(file, kBatchFolder)) files.push_back(file);
    }
  }
  return files;
}

}  // namespace fatlink
