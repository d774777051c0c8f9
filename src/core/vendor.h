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

#include "core/session.h"
#include "elf/host_object.h"

namespace fatlink {

struct Facts;
struct Image;
struct Launch;

// A source as it is compiled. Its host half and its device halves get the same one.
struct Unit {
  std::string source;
  Flags flags;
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
  std::string destination;  // The final name, after which side files are named.
};

struct HostJob {
  Unit unit;
  Strings archs;
  std::string output;
  std::string destination;  // The final name, after which side files are named.
  bool precompile = true;
};

// A compile as the vendor's compiler does it by itself, for the launcher and for stand-alone
// sources. The flags hold no Role::OtherAction or Role::Unsupported.
struct StockJob {
  Strings arguments;  // The whole command line after the compiler's name, with one source.
  Flags flags;        // The same, with those in its response files.
  std::string source;
  std::string output;  // Final, as the command line names or implies it.
  // The arguments that the source's id is to follow from. They differ from `arguments` in a compile
  // that stands for another, such as that of `fatlink verify`.
  Strings identity;
  std::string unitId;  // For a library's source, whose id must not depend on where it is built.
};

// A source of a library, compiled into a host object that holds its device code.
struct ObjectJob {
  Unit unit;
  Strings archs;
  bool relocatable = false;  // Otherwise the device code is a whole program.
  std::optional<unsigned> maxThreads;
  bool lto = false;
  bool compress = false;
  Emit emit = Emit::Object;  // A listing is of one architecture.
  std::string output;
};

struct LinkJob {
  std::string arch;
  Strings inputs;  // Objects, archives and bitcode, in order. There may be none.
  Flags flags;     // For the compiler, where an input still needs compiling.
  std::optional<unsigned> maxThreads;
  bool lto = false;
  // Also link each archive member whose host half registers kernels or variables.
  bool keepRegistered = false;
  Strings ifNeeded;  // Archives among the inputs to which that does not apply.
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
  std::string scratch;  // A directory for the results.
};

// What the vendor's compiler left in a host object for a later device link.
struct RelocatableCode {
  Strings archs;     // Empty if there is none.
  Strings needs;     // Symbols that the object which holds its image defines.
  Strings provides;  // Such symbols that this object defines.
};

// What the launcher adds when it takes one command of the vendor's compiler apart.
struct SplitLinkFlags {
  Strings compile;  // To the compile of a source that the command would also link.
  Strings link;     // To the link of those objects.
  // Keep the compiler from linking device code. Empty if fatlink leaves that link to it.
  Strings hostLinkOnly;
};

// How a source's own architectures serve one of its library's.
struct ArchMatch {
  Strings archs;            // The best of them that run on its GPUs.
  bool joinsImage = false;  // Whether it has all the features of one of them.
};

// What a CMake project says in variables and properties, and a compiler takes as flags.
struct ProjectSettings {
  Strings cxxFlags;  // They may say where the toolchain's parts are.
  std::string hostCompiler;
  bool sharedRuntime = false;
  bool warningsAsErrors = false;
};

// What a build needs to know before it starts.
struct ToolchainInfo {
  Strings runtimeLibraries;    // What a program must link: paths, or names for -l.
  Strings editorFlags;         // Let clangd parse a source. The driver accepts and drops them.
  Strings unitFlags;           // Must be among the flags of every compile and host step.
  Strings includeDirectories;  // Where a plain C++ compiler finds the runtime's headers.
  Strings hostDefinitions;     // What it must define to read them.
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

  virtual const FlagTable& flagTable() const = 0;
  // `compiler` may be empty, to look for one. Throws if there is none.
  virtual Toolchain resolveToolchain(const std::string& compiler, const Flags&) const = 0;

  virtual Strings flagsFor(const ProjectSettings&) const = 0;

  // These serve the launcher. `compiler` is a file name.
  virtual bool isOwnCompiler(const std::string& compiler) const = 0;
  // `input` is an index into the flags. Throws if only the compiler can compile it.
  virtual bool isGpuSource(const std::string& compiler, const Flags&, size_t input) const = 0;
  virtual RelocatableCode relocatableCodeIn(const HostObject&) const = 0;
  virtual SplitLinkFlags flagsToSplitLink() const { return {}; }
  // The names under which the compiler looks for its device linker, if one of these jobs of its
  // driver starts that. fatlink then stands in for it.
  virtual Strings deviceLinkersOf(const std::vector<Strings>& /*jobs*/) const { return {}; }
  // What such a linker is asked to do; nothing if the arguments are those of a host link. Throws
  // unless fatlink's link gives each of them its effect. `scratch` is a directory for the inputs.
  virtual std::optional<LinkJob> readDeviceLink(const Strings& /*arguments*/,
                                                const std::string& /*scratch*/) const {
    return std::nullopt;
  }

  // The canonical form of a lowercased name, or nothing if it is not this vendor's kind of name.
  // The compiler, not this function, decides which exist.
  virtual std::optional<std::string> canonicalArch(std::string_view typed) const = 0;
  // The distinct architectures to build, in order. Throws if two cannot share a fat binary.
  virtual Strings combineArchs(const Session&, const Strings& archs) const = 0;
  // `typed` holds lowercased names of this vendor's.
  virtual ArchMatch matchArch(const Strings& typed, const std::string& libraryArch) const = 0;
  // This machine's GPUs; empty if it has none of this vendor's.
  virtual Strings nativeArchs() const = 0;

  // Whether the bytes are a linked image or a fat binary of this vendor's.
  virtual bool recognises(std::string_view bytes) const = 0;

  // This vendor's device code in any file but an archive, with its kernels' figures; empty if there
  // is none. Runs no tool. Throws, naming `name`, if the file is damaged.
  virtual std::vector<Image> inspect(std::string_view bytes, const std::string& name,
                                     const Launch&) const = 0;

  // Adds the facts of this vendor's device code in any file but an archive, and of the host code
  // that only this vendor's compiler can read.
  virtual void addFacts(std::string_view bytes, const std::string& name, Facts&) const = 0;
  // The text with one fixed word in the place of each id that this vendor's compiler gives a
  // source.
  virtual std::string withoutIds(std::string_view text) const = 0;

  // Throws if a tool is missing or an architecture cannot be built. Does any one-time set-up.
  virtual ToolchainInfo prepare(const Session&, const Strings& archs, const Flags&) const = 0;

  // These three return the files that the result depends on: the source first, and the compiler
  // too.
  virtual Strings compile(const Session&, const CompileJob&) const = 0;
  virtual Strings host(const Session&, const HostJob&) const = 0;
  virtual Strings compileObject(const Session&, const ObjectJob&) const = 0;

  // Leaves the files that the compiler would, and returns its status and its messages. Throws, with
  // the reason, if the job is one for the compiler alone.
  virtual Outcome stockCompile(const Session&, const StockJob&) const = 0;
  virtual void link(const Session&, const LinkJob&) const = 0;
  virtual void bundle(const Session&, const BundleJob&) const = 0;

  // Writes the host objects that hold and register the fat binary, and returns their paths.
  virtual Strings embed(const Session&, const EmbedJob&) const = 0;
  // The linker that joins host objects into one, with -r.
  virtual std::string hostLinker(const Session&) const = 0;
};

std::span<const Vendor* const> vendors();

// A session with nothing set but its toolchain, which is resolved on first use.
Session sessionFor(const Vendor& vendor, const std::string& compiler, const Flags& flags);

// The vendor of a linked image or a fat binary. Throws if there is none.
const Vendor& vendorOfFile(const std::string& path);

}  // namespace fatlink
