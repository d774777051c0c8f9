#include "core/toolchain.h"

#include <llvm/Support/FileSystem.h>

#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// The compiler proper and the bundler read these themselves, so no driver shows them.
constexpr const char* kHiddenVariables[] = {"CPATH", "CPLUS_INCLUDE_PATH", "SOURCE_DATE_EPOCH",
                                            "COMPRESSED_BUNDLE_FORMAT_VERSION"};

constexpr std::string_view kListSeparator("\0", 1);

}  // namespace

// Packages keep the times of their files, and hashing a large program would cost more than a step.
std::string identityOf(const std::string& path) {
  constexpr uint64_t kLargestHashed = 256 << 10;
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status)) return "";
  if (status.getSize() <= kLargestHashed) return hashOfBytes(MappedFile(path).bytes());
  return format("{}-{}", status.getSize(),
                status.getLastModificationTime().time_since_epoch().count());
}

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

void Toolchain::seal(Strings transcript, const Flags& flags) {
  append(dependencies, flags.namedFiles());
  for (const std::string& file : dependencies) transcript.push_back(identityOf(file));
  for (const char* name : kHiddenVariables) transcript.push_back(variable(name));
  transcript.push_back(build);
  fingerprint = hashOf(transcript);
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
  Strings all{compiler, toolDirectory, hostCompiler, version, build, fingerprint};
  for (const Strings* list : {&dependencies, &includePath, &libraryPath, &environment})
    all.push_back(join(*list, kListSeparator));
  return all;
}

Toolchain Toolchain::ofFields(const Strings& f) {
  const auto list = [&](size_t index) { return split(f.at(index), kListSeparator); };
  return {f.at(0), f.at(1), f.at(2), f.at(3), f.at(4), f.at(5), list(6), list(7), list(8), list(9)};
}

}  // namespace fatlink
