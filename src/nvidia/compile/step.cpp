#include "nvidia/compile/step.h"

#include "core/pure_jobs.h"
#include "nvidia/compile/line_markers.h"
#include "support/argv.h"
#include "support/installation.h"

namespace fatlink::nvidia {

void Workspace::expandHostCode() const {
  if (const std::function<void()> expand = std::exchange(outline->expand, {})) expand();
}

std::string Workspace::withoutScratch(std::string_view text) const {
  return replaceAll(text, file(""), "");
}

Strings Workspace::flagsToExplain(Strings argv) const {
  for (std::string& word : argv)
    if (!unitId.empty() && word.find(unitId) != std::string::npos)
      word = format("the id {:.8} (of its path, -D and -I)", unitId);
  std::erase_if(argv, [&](const std::string& word) { return word.starts_with(scratch); });
  return argv;
}

// A marker may also name a file that only a #line knows.
void noteReading(const Workspace& workspace, const Command& preprocess) {
  Provenance& provenance = *workspace.provenance;
  const std::string output = valuesOf(preprocess.argv, "-o").back();
  for (std::string& file : includedFiles(MappedFile(output).bytes(), /*withSystemHeaders=*/true))
    if (!file.starts_with(workspace.scratch) && isFile(file))
      provenance.files.push_back(std::move(file));

  const Flags flags = clangFlagTable().parse({preprocess.argv.begin() + 1, preprocess.argv.end()});
  const Flags others =
      flags.without({Role::Input, Role::OtherAction, Role::Compile, Role::Depfile, Role::Toolchain,
                     Role::ForcedInclude, Role::SystemIncludeDirectory});
  provenance.search.add(preprocess.argv);
  provenance.search.isKnown &=
      preprocess.argv.front() == workspace.session.toolchain().hostCompiler &&
      flags.values(Role::Input).size() == 1 && firstUnknownFlag(others.argv()).empty();
  append(provenance.search.directories, workspace.session.toolchain().includePath);
}

// The toolchain's own files are cicc and the library that it links.
std::string digestOfTool(const Session& session, const std::string& program) {
  return hashOf({sourceDigest("nvidia"), session.cache->identityOf(program),
                 fileName(program) == "cicc" ? session.toolchain().build : ""});
}

std::string archOfStep(const Command& step) {
  return join(valuesAfter(step.argv, "-arch=") + valuesOf(step.argv, "-arch"), "");
}

Action actionOf(const Workspace& workspace, const Command& step) {
  Action action{.command = {step.argv},
                .tool = digestOfTool(workspace.session, step.argv.front()),
                .isHeavy = fileName(step.argv.front()) != "fatbinary",
                .hidesFullDisk = true,
                .label = {.target = archOfStep(step)}};
  if (fileName(step.argv.front()) == "cicc")
    action.toolFiles = {workspace.session.toolchain().ownFiles.back()};
  // An nvcc that is named by a relative path names its parts so too.
  action.command.argv.front() = absolutePath(step.argv.front());
  for (const std::string& variable : step.environment) {
    const std::string name = variable.substr(0, variable.find('=') + 1);
    Strings paths = split(variable.substr(name.size()), ":");
    std::ranges::transform(paths, paths.begin(), absolutePath);
    if (name == "LD_LIBRARY_PATH=" || name == "NVVMIR_LIBRARY_DIR=")
      action.toolPaths.environment.push_back(name + join(paths, ":"));
    else
      action.command.environment.push_back(variable);
  }
  for (std::string& argument : action.command.argv) {
    const size_t at = argument.find(workspace.file(""));
    if (at == std::string::npos) continue;
    const std::string name = argument.substr(at + workspace.file("").size());
    argument.replace(at, workspace.file("").size(), kActionDirectory);
    if (isFile(workspace.file(name)))
      action.inputs.push_back({name, MappedFile(workspace.file(name)).bytes()});
    else if (!name.ends_with(".gpu"))
      action.outputs.push_back(name);
  }
  return action;
}

size_t outputAfter(const Action& action, std::string_view flag) {
  const std::string name =
      valuesOf(action.command.argv, flag).at(0).substr(kActionDirectory.size());
  return std::ranges::find(action.outputs, name) - action.outputs.begin();
}

Result deliver(const Workspace& workspace, const Action& action, Result result) {
  for (size_t i = 0; result.status == 0 && i < result.outputs.size(); ++i)
    if (!result.outputs[i].empty()) writeFile(workspace.file(action.outputs[i]), result.outputs[i]);
  result.outputs.clear();
  return result;
}

Result runAsItIs(const Workspace& workspace, const Command& step) {
  Action action = actionOf(workspace, step);
  action.command.directory = absolutePath(".");
  return deliver(workspace, action, workspace.session.execute(action));
}

Result runOnHost(const Workspace& workspace, const Command& step, bool isHeavy) {
  Result result = workspace.session.execute({.command = step,
                                             .isHeavy = isHeavy,
                                             .label = {contains(step.argv, "-E")   ? "preprocessor"
                                                       : contains(step.argv, "-c") ? "host compiler"
                                                                                   : ""}});
  result.output = workspace.withoutScratch(result.output);
  return result;
}

}  // namespace fatlink::nvidia
