#include "core/toolchain.h"

#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

constexpr std::string_view kListSeparator("\0", 1);

}  // namespace

std::optional<std::string> findLibrary(const std::string& name, const Strings& directories,
                                       bool shared) {
  Strings files{name.starts_with(':') ? name.substr(1) : "lib" + name + ".a"};
  if (shared && !name.starts_with(':')) files.insert(files.begin(), "lib" + name + ".so");
  for (const std::string& directory : directories)
    for (const std::string& file : files)
      if (std::string path = format("{}/{}", directory, file); isFile(path)) return path;
  return std::nullopt;
}

std::string Toolchain::variable(const std::string& name) const {
  if (contains(environment, name)) return "";
  const Strings set = valuesAfter(environment, name + "=");
  return set.empty() ? environmentVariable(name.c_str()) : set.front();
}

// The wrapper itself would make its changes a second time.
Command Toolchain::asTool(Command command) const {
  if (!contains(command.argv, compiler)) command.environment = environment + command.environment;
  return command;
}

Strings Toolchain::archivesNamedBy(const Flags& flags) const {
  Strings directories = split(join(flags.values(Role::LibraryDirectory), ","), ",");
  append(directories, libraryPath);
  Strings archives;
  for (const std::string& name : split(join(flags.values(Role::Library), ","), ","))
    if (const auto path = findLibrary(name, directories, false); path && path->ends_with(".a"))
      archives.push_back(*path);
  return archives;
}

Strings Toolchain::fields() const {
  Strings all{compiler,
              toolDirectory,
              hostCompiler,
              version,
              build,
              fingerprint,
              std::to_string(static_cast<int>(insight))};
  for (const Strings* list : {&ownFiles, &dependencies, &includePath, &libraryPath, &environment})
    all.push_back(join(*list, kListSeparator));
  return all;
}

Toolchain Toolchain::ofFields(const Strings& f) {
  const auto list = [&](size_t index) { return split(f.at(index), kListSeparator); };
  return {f.at(0), f.at(1), f.at(2), f.at(3),  f.at(4),  f.at(5),
          list(7), list(8), list(9), list(10), list(11), static_cast<Insight>(std::stoi(f.at(6)))};
}

}  // namespace fatlink
