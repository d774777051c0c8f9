// The one place where GPU vendors meet.
//
// Every `output` is a temporary path that the caller renames on success, and skips in a dry run.
// Every architecture is in the form that canonicalArch() gave.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "session.h"

namespace fatlink {

struct Image;
struct Launch;

// A source as it is compiled. Its host half and its device halves get the same one.
struct Unit {
  std::string source;
  Strings flags;   // The user's, unchanged and in order.
  std::string id;  // 16 hexadecimal digits, unique among the units of a program.
};

enum class Emit : uint8_t { Object, Ir, Assembly, Preprocessed };

struct CompileJob {
  Unit unit;
  std::string arch;
  std::optional<unsigned> maxThreads;
  bool lto = false;
  std::string wrapperKernels;  // A glob for kernels that only lend their launch bounds.
  bool precompile = true;      // May share a precompiled header through the session's workDir.
  Emit emit = Emit::Object;
  std::string output;
  std::string destination;  // The final name. A file there is the last result, for early cut-off.
};

struct HostJob {
  Unit unit;
  Strings archs;
  std::string output;
  bool precompile = true;
};

struct LinkJob {
  std::string arch;
  Strings inputs;  // Objects, archives and bitcode, in order. There may be none.
  Strings flags;   // For the compiler, where an input still needs compiling.
  std::optional<unsigned> maxThreads;
  bool lto = false;
  // Also link each archive member whose host half registers kernels or variables.
  bool keepRegistered = false;
  std::string output;
};

struct BundleJob {
  Strings images;
  bool compress = false;
  std::string output;
};

struct EmbedJob {
  std::string fatBinary;
  Strings inputs;       // Host objects and archives whose device code may be in the fat binary.
  std::string scratch;  // A folder for the results.
};

// What a build needs to know before it starts.
struct ToolchainInfo {
  std::string compiler;
  Strings runtimeLibraries;    // What a program must link: paths, or names for -l.
  Strings editorFlags;         // Let clangd parse a source. The driver accepts and drops them.
  Strings unitFlags;           // Must be among the flags of every compile and host step.
  Strings includeDirectories;  // Where a plain C++ compiler finds the runtime's headers.
  Strings hostDefinitions;     // What it must define to read them.
  Strings variables;           // Those of the environment that can change what the tools make.
  std::string irExtension = ".ll";
  std::string assemblyExtension = ".s";
};

class Vendor {
 public:
  virtual ~Vendor() = default;

  virtual std::string_view name() const = 0;      // "AMD"
  virtual std::string_view language() const = 0;  // As CMake names it: "HIP"
  virtual std::string_view runtimeHeader() const = 0;
  // How many generated sources to compile in one run, unless the user says.
  virtual unsigned batchSize() const = 0;

  // The canonical form of a lowercased name, or nothing if it is not this vendor's kind of name.
  // The compiler, not this function, decides which exist.
  virtual std::optional<std::string> canonicalArch(std::string_view typed) const = 0;
  // The distinct architectures to build, in order. Throws if two cannot share a fat binary.
  virtual Strings combineArchs(const Strings& archs) const = 0;
  // This machine's GPUs; empty if it has none of this vendor's.
  virtual Strings nativeArchs() const = 0;

  // Whether the bytes are a linked image or a fat binary of this vendor's.
  virtual bool recognises(std::string_view bytes) const = 0;

  // This vendor's device code in any file but an archive, with its kernels' figures; empty if there
  // is none. Runs no tool. Throws, naming `name`, if the file is damaged.
  virtual std::vector<Image> inspect(std::string_view bytes, const std::string& name,
                                     const Launch&) const = 0;

  // Throws if a tool is missing or an architecture cannot be built. Does any one-time set-up.
  virtual ToolchainInfo prepare(const Session&, const Strings& archs,
                                const Strings& flags) const = 0;

  // These two return the files that the result depends on: the source first, and the compiler too.
  virtual Strings compile(const Session&, const CompileJob&) const = 0;
  virtual Strings host(const Session&, const HostJob&) const = 0;

  virtual void link(const Session&, const LinkJob&) const = 0;
  virtual void bundle(const Session&, const BundleJob&) const = 0;

  // Writes the host objects that hold and register the fat binary, and returns their paths.
  virtual Strings embed(const Session&, const EmbedJob&) const = 0;
  // The linker that joins host objects into one, with -r.
  virtual std::string hostLinker(const Session&) const = 0;
};

std::span<const Vendor* const> vendors();

// The vendor of a linked image or a fat binary. Throws if there is none.
const Vendor& vendorOfFile(const std::string& path);

}  // namespace fatlink
