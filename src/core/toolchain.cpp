#include "core/toolchain.h"

#include <llvm/Support/FileSystem.h>

#include "core/store.h"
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

void expectPlainWrapper(const Toolchain& toolchain, const Answer& answer) {
  if (answer.status != 0) fail("{} refuses the command", toolchain.compiler);
  if (!answer.isWhole)
    fail("{} is a wrapper that does not end by running the compiler with exec", toolchain.compiler);
  if (answer.environment != toolchain.environment)
    fail("{} is a wrapper whose environment depends on the command", toolchain.compiler);
}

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

Toolchain Toolchain::buildOnly() const { return {.compiler = compiler, .fingerprint = build}; }

Outcome Toolchain::ask(const Command& probe) const {
  const ActionKey key = ActionKey(*this, "probe").add(probe.argv).add(probe.environment);
  if (const std::optional<Strings> answer = store().find(key)) return {0, answer->at(0)};
  const Outcome outcome = executeInScratch(probe);
  if (outcome.status == 0) store().put(key, {outcome.output});
  return outcome;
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

std::string Toolchain::save() const {
  Strings fields{compiler, toolDirectory, hostCompiler, version, build, fingerprint};
  for (const Strings* list : {&dependencies, &includePath, &libraryPath, &environment})
    fields.push_back(join(*list, kListSeparator));
  std::string id = hashOf(fields);
  if (const ActionKey key({.fingerprint = id}, "toolchain"); !store().find(key))
    store().put(key, fields);
  return id;
}

std::optional<Toolchain> Toolchain::load(const std::string& id) {
  const std::optional<Strings> saved = store().find(ActionKey({.fingerprint = id}, "toolchain"));
  if (!saved) return std::nullopt;
  const Strings& f = *saved;
  const auto list = [&](size_t index) { return split(f.at(index), kListSeparator); };
  return {
      {f.at(0), f.at(1), f.at(2), f.at(3), f.at(4), f.at(5), list(6), list(7), list(8), list(9)}};
}

}  // namespace fatlink
