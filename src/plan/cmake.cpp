#include "plan/cmake.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <unordered_map>

#include "plan/timings.h"
#include "support/error.h"
#include "support/files.h"
#include "support/response_files.h"

namespace fatlink {
namespace {

std::string formatStepOptions(Strings argv) {
  argv.front() = "--step=" + argv.front();
  return formatResponseFile(argv);
}

// The file is named for its contents, so that a change of options changes every command that names
// it. CMake has no other way to make a compile depend on them.
std::string writeCompileOptions(const std::string& directory, const CompileGroup& group) {
  const std::string text = formatStepOptions(group.argv);
  std::string path = format("{}/{}-{:.12}.fatlink-options", directory, group.name, hashOf({text}));
  updateFile(path, text);
  return path;
}

// A source's own arguments stay off the command lines, because with Makefiles a change to one
// source's flags recompiles its whole target.
void writeSourceArguments(const Plan& plan, const std::vector<const CompileGroup*>& groups) {
  const std::string& directory = plan.library.directory;
  std::map<std::pair<std::string, size_t>, const Strings*> byStep;
  for (const CompileGroup* group : groups)
    for (const Compile& compile : group->compiles)
      byStep.try_emplace({group->argv.front(), compile.unit}, &compile.argv);

  std::set<std::string> current;
  makeDirectories(directory + "/sources");
  for (const auto& [key, argv] : byStep) {
    const auto path = sourceArgumentsFile(directory, key.first, plan.units[key.second].source);
    updateFile(path, join(*argv, "\n"));
    current.insert(path);
  }
  for (const auto& file : std::filesystem::directory_iterator(directory + "/sources"))
    if (!current.contains(file.path())) std::filesystem::remove(file);
}

// Each unit's longest compile in the last build. One that was never compiled counts as the slowest.
std::vector<int64_t> lastCompileTimes(const Plan& plan) {
  std::unordered_map<std::string, int64_t> bySource;
  for (const StepTiming& timing : readTimings(plan.library.directory))
    if (timing.step == "compile")
      bySource[timing.source] = std::max(bySource[timing.source], timing.cpuMicroseconds);
  std::vector<int64_t> times;
  times.reserve(plan.units.size());
  for (const CompileUnit& unit : plan.units)
    times.push_back(bySource.try_emplace(unit.source, INT64_MAX).first->second);
  return times;
}

// Make and Ninja start a target's compiles in the order of its sources, so the slowest go first.
// Returns --order, by which the link puts the objects back into the plan's order.
std::string putSlowestFirst(CompileGroup& group, const std::vector<int64_t>& times) {
  std::vector<Compile>& compiles = group.compiles;
  std::ranges::sort(compiles, {}, [&](const Compile& compile) {
    return std::pair(-times[compile.unit], compile.unit);
  });
  Strings units;
  for (const Compile& compile : compiles) units.push_back(std::to_string(compile.unit));
  return "--order=" + join(units, ",");
}

bool isPair(const FlagTable& table, const std::string& flag, const std::string& value) {
  try {
    Flags flags;
    size_t next = 0;
    table.take({flag, value}, next, flags);
    return next == 2;
  } catch (const Error&) {  // The value is an options file that the build has yet to write.
    return true;
  }
}

}  // namespace

std::string cmakeVariable(std::string_view name, const Strings& values) {
  for (const std::string& value : values)
    if (value.find(';') != std::string::npos ||
        std::ranges::count(value, '[') != std::ranges::count(value, ']'))
      fail("CMake cannot take a name with a semicolon or a lone bracket: {}", value);
  return format("set(plan_{} [=====[{}]=====])\n", name, join(values, ";"));
}

std::string exportPlan(const Plan& plan) {
  const std::string& directory = plan.library.directory;
  const auto writeOptions = [&](const std::string& name, const Strings& argv) {
    updateFile(format("{}/{}.fatlink-options", directory, name), formatStepOptions(argv));
  };
  writeOptions("bundle", plan.bundle);
  writeOptions("embed", plan.needsImages({}) ? plan.embed + Strings{"--has-images"} : plan.embed);

  const std::vector<int64_t> times = lastCompileTimes(plan);
  std::vector<ImagePlan> images = plan.images;
  std::vector<const CompileGroup*> groups;
  for (ImagePlan& image : images) {
    image.link.push_back(putSlowestFirst(image.compiles, times));
    writeOptions(image.compiles.name, image.link);
    groups.push_back(&image.compiles);
  }
  groups.push_back(&plan.hostHalves);
  groups.push_back(&plan.objects);
  writeSourceArguments(plan, groups);

  Strings sources;
  size_t count = 0;
  for (const CompileUnit& unit : plan.units) {
    sources.push_back(unit.source);
    count += unit.members.size();
  }
  std::string code =
      cmakeVariable("sources", sources) + cmakeVariable("count", {std::to_string(count)}) +
      cmakeVariable("notes", plan.notes) + cmakeVariable("toolchain", {plan.toolchainId}) +
      cmakeVariable("compiler", {plan.toolchain.compiler}) +
      cmakeVariable("runtime_libraries", plan.info.runtimeLibraries) +
      cmakeVariable("editor_flags", {spell({plan.info.editorFlags})}) +
      cmakeVariable("include_directories", plan.info.includeDirectories) +
      cmakeVariable("host_definitions", plan.info.hostDefinitions);
  code += cmakeVariable("flags_options", {"--step=flags", "--arch=" + plan.images.front().arch});
  std::string previous = "sources";
  for (const CompileGroup* group : groups) {
    Strings own;
    for (const Compile& compile : group->compiles) own.push_back(plan.units[compile.unit].source);
    // Most groups have the same sources, and CMake copies a list faster than it parses one.
    const std::string name = group->name + "_sources";
    code += own == sources ? format("set(plan_{} \"${{plan_{}}}\")\n", name, previous)
                           : cmakeVariable(name, own);
    code += cmakeVariable(group->name + "_options", {writeCompileOptions(directory, *group)});
    sources = std::move(own);
    previous = name;
  }
  return code;
}

Strings inPlanOrder(const Strings& objects, std::string_view order) {
  const Strings units = split(order, ",");
  if (units.size() != objects.size())
    fail("expected {} objects, and CMake gave {}\n  configure again", units.size(), objects.size());
  std::map<size_t, std::string> byUnit;
  for (size_t i = 0; i < units.size(); ++i) byUnit[std::stoul(units[i])] = objects[i];
  Strings ordered;
  for (auto& [unit, object] : byUnit) ordered.push_back(std::move(object));
  return ordered;
}

std::string joinOptionPairs(std::string_view options, const FlagTable& table) {
  llvm::SmallVector<llvm::StringRef> items;
  llvm::StringRef(options).split(items, ';');
  Strings joined;
  for (size_t i = 0; i < items.size(); ++i) {
    // A generator expression may open before the flag and close after its value.
    const size_t start = items[i].starts_with("$<") ? items[i].rfind(':') + 1 : 0;
    const llvm::StringRef flag = items[i].substr(start);
    const llvm::StringRef next = i + 1 < items.size() ? items[i + 1] : "";
    const llvm::StringRef value = next.rtrim('>');
    if (value.empty() || !isPair(table, flag.str(), value.str()) ||
        value.find_first_of("\"\\$>") != llvm::StringRef::npos) {
      joined.push_back(items[i].str());
      continue;
    }
    joined.push_back(format("{}SHELL:{} \"{}\"{}", items[i].take_front(start).str(), flag.str(),
                            value.str(), next.substr(value.size()).str()));
    ++i;
  }
  return join(joined, ";");
}

Strings readArgumentLines(const std::string& path) {
  Strings lines = split(readFile(path), "\n");
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("--") && line.find('=') == line.size() - 1;
  });
  return lines;
}

std::string sourceArgumentsFile(const std::string& directory, const std::string& step,
                                const std::string& source) {
  return format("{}/sources/{}", directory, hashOf({step, absolutePath(source)}));
}

std::string formatFlagRecord(const std::string& source, const Strings& flags) {
  return format("for {}\n{}\n", source, join(flags, "\n"));
}

std::map<std::string, Strings> readFlagRecords(const Strings& records) {
  std::map<std::string, Strings> flags;
  for (const std::string& record : records) {
    const Strings lines = split(readFile(record), "\n");
    flags[lines.at(0).substr(std::string_view("for ").size())] = {lines.begin() + 1, lines.end()};
  }
  return flags;
}

void warnOfCxxOptions(const Strings& cxxOptions, const Flags& received, const FlagTable& table) {
  Strings argv;
  for (const llvm::StringRef option : cxxOptions)
    append(argv, option.starts_with("SHELL:") ? splitArguments(option.split(':').second)
                                              : Strings{option.str()});
  Flags missed;
  try {
    missed = table.parse(argv);
  } catch (const Error&) {  // They are not this compiler's, then.
    return;
  }
  std::erase_if(missed, [&](const Flag& flag) {
    return std::ranges::count(received, flag.argv, &Flag::argv) != 0;
  });
  const Flags lost =
      missed.only({Role::Device, Role::CodeGeneration, Role::DeviceDebug, Role::RegisterLimit});
  Strings names = lost.argv();
  if (lost.empty() && missed.only({Role::Relocatable, Role::Architecture}).empty()) return;
  for (const Flag& flag : missed.only({Role::Other, Role::Macro}))
    if (flag.role() == Role::Macro || flag.argv.front().starts_with("-f")) append(names, flag.argv);
  if (!names.empty())
    warn(
        "these options reach only C++ sources, and no device code: {}\n"
        "  to apply them, repeat them in target_compile_options() with no condition on CXX",
        join(names, " "));
}

}  // namespace fatlink
