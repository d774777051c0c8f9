// A compiler and the tools behind it, resolved once for a command.
//
// A vendor resolves it by asking the compiler what it would run. The answer shows the real program
// behind a wrapper or a symlink, and the effect of every configuration file and environment
// variable that the compiler's driver reads. So fatlink keeps no list of those.
#pragma once

#include <optional>
#include <string>

#include "core/flags.h"
#include "support/process.h"

namespace fatlink {

struct Toolchain {
  std::string compiler;       // What to run. It may be a wrapper.
  std::string toolDirectory;  // Where the real compiler is.
  std::string hostCompiler;   // Compiles plain C for the host.
  std::string version;
  std::string build;  // Identifies the real compiler's own files, whatever its configuration.
  // Covers all that can change the output, apart from the arguments and the sources.
  std::string fingerprint;
  Strings dependencies;  // The programs and configuration files, for depfiles.
  Strings includePath;   // Searched without being named by an include flag.
  Strings libraryPath;   // Likewise for -l.
  Strings environment;   // What a wrapper changes for the compiler, and so for each of its tools.

  // The value that the compiler's tools see.
  std::string variable(const std::string& name) const;
  // The command of one of those tools, with that environment.
  Command asTool(Command command) const;

  // Adds `dependencies`, the files that `flags` name and the environment of the compiler proper to
  // `transcript`, which is what its driver answered, and makes the fingerprint of them.
  void seal(Strings transcript, const Flags& flags);

  // The static libraries that -l names. A library that is shared or not found has no device code.
  Strings archivesNamedBy(const Flags& flags) const;

  // As a list of texts, by which a build hands it to its steps.
  Strings fields() const;
  static Toolchain ofFields(const Strings& fields);
};

// Equal on two machines that have the same package. Empty if there is no such file.
std::string identityOf(const std::string& path);

// The file that -l`name` means. `shared` says whether a shared library comes before a static one.
std::optional<std::string> findLibrary(const std::string& name, const Strings& directories,
                                       bool shared);

}  // namespace fatlink
