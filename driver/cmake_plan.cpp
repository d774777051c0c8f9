// What fatlink_add_library asks at configure time. The answers are CMake code that sets variables.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>

#include "budget_options.h"
#include "build/batches.h"
#include "build/timings.h"
#include "cmake_commands.h"
#include "response_files.h"
#include "step.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

void printVariable(std::string_view name, const Strings& values) {
  std::string text = format("set(plan_{}", name);
  for (const std::string& value : values) {
    if (value.find(';') != std::string::npos ||
        std::ranges::count(value, '[') != std::ranges::count(value, ']'))
      fail("CMake cannot take a name with a semicolon or a lone bracket: {}", value);
    text += format("\n  [=====[{}]=====]", value);
  }
  std::fputs((text + ")\n").c_str(), stdout);
}

// Named for its contents, so that a change of options changes every command that names the file.
std::string writeOptionsFile(const std::string& folder, const std::string& name, Strings words,
                             const Strings& more) {
  append(words, more);
  std::string path = format("{}/{}-{}.fatlink-options", folder, name, hashOf(words).substr(0, 12));
  updateFile(path, formatResponseFile(words));
  return path;
}

// Guards stay off the command lines, because with Makefiles a change to one source's flags
// recompiles its whole target.
void writeGuardFiles(const std::string& folder, const std::vector<CompileUnit>& units,
                     const Strings& otherSources) {
  std::map<std::string, std::string> guards;
  for (const CompileUnit& unit : units) guards[guardFileOf(folder, unit.source)] = unit.guard;
  for (const std::string& source : otherSources)
    if (!guards.try_emplace(guardFileOf(folder, source)).second)
      fail("{} is both in the manifest and among the sources", source);
  makeDirectories(folder + "/guards");
  for (const auto& [path, guard] : guards) updateFile(path, guard);
  for (const auto& file : std::filesystem::directory_iterator(folder + "/guards"))
    if (!guards.contains(file.path())) std::filesystem::remove(file);
}

// Those that have never been compiled come first, in the order given.
Strings slowestFirst(Strings sources, const std::string& workDir) {
  std::map<std::string, int64_t> times;
  for (const StepTiming& timing : readTimings(workDir))
    if (timing.step == "compile")
      times[timing.source] = std::max(times[timing.source], timing.cpuMicroseconds);
  std::ranges::stable_sort(sources, std::greater(), [&](const std::string& source) {
    const auto found = times.find(source);
    return found == times.end() ? INT64_MAX : found->second;
  });
  return sources;
}

void planSources(const Arguments& arguments, const Vendor& vendor) {
  const std::string folder = arguments.required("--folder");
  KeyedLines given = readKeyedLines(arguments.required("--sources"));
  std::vector<CompileUnit> units;
  if (arguments.has("--manifest"))
    units = unitsOfManifest({arguments.value("--manifest"), arguments.value("--source-dir"),
                             folder + "/batches", vendor.batchSize(),
                             arguments.number("--batch-size", 1, 1000),
                             arguments.values("--root").at(0)});
  Strings host = given["host"];
  Strings device = host;
  append(device, given["device"]);
  writeGuardFiles(folder, units, device);

  Strings listed;
  for (const CompileUnit& unit : units) {
    device.push_back(unit.source);
    if (unit.hasHostCode) host.push_back(unit.source);
    append(listed, unit.members);
  }
  printVariable("host_sources", host);
  printVariable("device_sources", slowestFirst(device, arguments.value("--work-dir")));
  printVariable("listed_sources", listed);
}

void planSteps(const Arguments& arguments, const Strings& archs, const ToolchainInfo& toolchain) {
  const std::string folder = arguments.required("--folder");
  Strings session = arguments.forward({{"--work-dir", "DIR"}});
  session.push_back("--compiler=" + toolchain.compiler);
  const auto write = [&](const std::string& name, const Strings& words) {
    return writeOptionsFile(folder, name, session, words);
  };
  printVariable("session_options", {write("session", {})});

  append(session, arguments.forward(codeOptions()));
  printVariable("link_options", {write("link", arguments.forward(budgetOptions()))});

  append(session, arguments.forward(unitOptions() + Options{{"--folder", "DIR"}}));
  append(session, toolchain.unitFlags);
  if (arguments.has("--manifest")) session.push_back(format("-fmacro-prefix-map={}/=", folder));
  printVariable("flags_options", {write("flags", {"--step=flags"})});
  printVariable("host_options", {write("host", {"--step=host", "--arch=" + join(archs, ",")})});

  append(session, arguments.forward({{"--manifest", "FILE"}}));
  Strings names;
  Strings files;
  for (const std::string& arch : archs) {
    names.push_back(archFileName(arch));
    files.push_back(write(names.back(), {"--step=compile", "--arch=" + arch}));
  }
  printVariable("arch_names", names);
  printVariable("compile_options", files);
}

}  // namespace

int runCMakeArchs(const Strings& words) {
  const ArchList list = parseArchList(words);
  printVariable("language", {std::string(list.vendor->language())});
  printVariable("archs", list.archs);
  return 0;
}

int runCMakePlan(const Strings& words) {
  const Options own{{"--folder", "DIR"},    {"--work-dir", "DIR"},   {"--sources", "FILE"},
                    {"--manifest", "FILE"}, {"--source-dir", "DIR"}, {"--batch-size", "N"}};
  const Arguments arguments(
      words,
      own + archOptions() + budgetOptions() + codeOptions() + unitOptions() + sessionOptions(),
      OtherFlags::GoToCompiler);
  const ArchList list = archsFrom(arguments);
  maxThreadsFrom(arguments);
  budgetsFrom(arguments);
  Session session = sessionFrom(arguments);
  session.launcher.clear();
  makeDirectories(session.workDir);
  const ToolchainInfo toolchain =
      list.vendor->prepare(session, list.archs, arguments.compilerFlags());
  printVariable("compiler", {toolchain.compiler});
  printVariable("runtime_libraries", toolchain.runtimeLibraries);
  printVariable("editor_flags", toolchain.editorFlags);
  printVariable("include_directories", toolchain.includeDirectories);
  printVariable("host_definitions", toolchain.hostDefinitions);
  printVariable("ir_extension", {toolchain.irExtension});
  printVariable("asm_extension", {toolchain.assemblyExtension});
  planSteps(arguments, list.archs, toolchain);
  planSources(arguments, *list.vendor);
  return 0;
}

}  // namespace fatlink
