// A compiler and the tools behind it, resolved once for a command.
//
// A vendor resolves it by asking the compiler what it would run. The answer shows the real program
// behind a wrapper or a symlink, and the effect of every configuration file and environment
// variable that the compiler's driver reads. So fatlink keeps no list of those.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/flags.h"
#include "support/process.h"

namespace fatlink {

struct Toolchain {
  // How much the fingerprint and a command's arguments say of what the compiler does with them.
  enum class Insight : uint8_t {
    Whole,
    BehindWrapper,  // A wrapper may change the arguments, so it must be asked about each command.
    Partial,
  };

  std::string compiler;       // What to run. It may be a wrapper.
  std::string toolDirectory;  // Where the real compiler is.
  std::string hostCompiler;   // Compiles plain C for the host.
  std::string version;
  // A vendor leaves the contents of files out of these two, and action/resolution.h adds them.
  std::string build;        // Identifies the real compiler's own files, whatever its configuration.
  std::string fingerprint;  // All that can change the output, but the arguments and the sources.

  Strings ownFiles;
  Strings dependencies;  // The programs and configuration files, for depfiles.
  Strings includePath;   // Searched without being named by an include flag.
  Strings libraryPath;   // Likewise for -l.
  Strings environment;   // What a wrapper changes for the compiler, and so for each of its tools.
  Insight insight = Insight::Partial;

  // The value that the compiler's tools see.
  std::string variable(const std::string& name) const;
  // The command of one of those tools, with that environment.
  Command asTool(Command command) const;

  // The static libraries that -l names. A library that is shared or not found has no device code.
  Strings archivesNamedBy(const Flags& flags) const;

  // As a list of texts, by which a build hands it to its steps.
  Strings fields() const;
  static Toolchain ofFields(const Strings& fields);
};

// The file that -l`name` means. `shared` says whether a shared library comes before a static one.
std::optional<std::string> findLibrary(const std::string& name, const Strings& directories,
                                       bool shared);

}  // namespace fatlink
