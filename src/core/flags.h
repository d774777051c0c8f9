// Compiler flags, parsed by a table. No other code knows how a flag is spelled.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace fatlink {

// How a flag takes its value.
enum class Arity : uint8_t {
  None,
  Prefix,          // The rest of the argument: -Wl,x
  Value,           // The next argument, or what follows "=": --sysroot x, --sysroot=x
  Joined,          // As Value, or the rest of the argument: -Dx
  PrefixAndValue,  // Any suffix, then the next argument: -Xarch_gfx942 x
};

// What a flag means to fatlink, which decides the steps that it reaches.
enum class Role : uint8_t {
  Other,  // Reaches every run of the compiler.
  Input,  // No flag, but a file.
  Output,
  Language,
  Compile,             // Stops after the object.
  RelocatableCompile,  // Compile and Relocatable in one.
  DeviceCompile,       // Stops after the device code. Its name is the output's extension.
  DeviceLink,          // Links device code alone.
  OtherAction,         // Asks for something that is neither an object nor a link.
  Unsupported,         // Changes the compiler's own steps in a way that fatlink does not follow.
  Depfile,             // Asks for a depfile, or shapes it.
  SideFile,  // Makes the compiler write a further file, which no shortcut would reproduce.
  Macro,
  IncludeDirectory,
  SystemIncludeDirectory,
  ForcedInclude,
  Standard,
  Toolchain,    // Chooses a part of the toolchain.
  OptionsFile,  // Its argv lists the files, nested ones too, and the flags in them follow it.
  Architecture,
  ArchitectureList,  // The value of __CUDA_ARCH_LIST__.
  Relocatable,
  NotRelocatable,
  Jobs,  // The most that one command may run at once.
  Optimisation,
  Device,  // As Other, but it means something only to device code.
  DeviceLto,
  HostLto,
  Compress,
  CodeGeneration,  // Counts in a link that generates device code, too.
  DeviceDebug,
  RegisterLimit,
  Runtime,  // Chooses the static or the shared runtime library.
  Library,
  LibraryDirectory,
  Linker,      // One argument for the host linker.
  LinkerList,  // Several, between commas.
  DeviceLinker,
  StaticLink,
  OffloadLink,  // Makes the compiler's own link take device code.
  Host,         // A flag of the host compiler, on nvcc's command line.
  HostList,     // Several, between commas.
};

// What fatlink's own commands do with a flag. The launcher leaves every flag its stock effect.
enum class Handling : uint8_t {
  Kept,
  Implied,  // They have its effect anyway, so they drop it.
  Ignored,  // They drop it with a warning.
  Refused,
};

// Ways out that are the same for every compiler.
constexpr std::string_view kUseEmit =
    "use --emit=ir or --emit=asm, or the targets device_ir and device_asm";
constexpr std::string_view kUseCompress =
    "pass --compress or --no-compress to 'fatlink build' or 'fatlink bundle' (COMPRESS or "
    "NO_COMPRESS in CMake)";

struct FlagRule {
  // Between spaces. The first is the flag's name, and where that is one of fatlink's own options,
  // the other spellings mean that option.
  std::string_view spellings;
  Arity arity = Arity::None;
  Role role = Role::Other;
  Handling handling = Handling::Kept;
  std::string_view wayOut;  // For a flag that is ignored or refused.
  std::string_view values;  // If not empty, the rule holds only for these values.
};

struct Flag {
  const FlagRule* rule = nullptr;
  std::string value;
  Strings argv;  // As it was written.

  Role role() const { return rule->role; }
  bool isKnown() const;  // Whether its table has it.
  std::string name() const;
};

using Roles = std::initializer_list<Role>;

// In the order of the command line.
struct Flags : std::vector<Flag> {
  void add(const Flags& more) { insert(end(), more.begin(), more.end()); }
  bool has(Role role) const;
  Strings values(Role role) const;
  std::string value(Role role) const;  // The last one, or "".
  Flags only(Roles roles) const;
  Flags without(Roles roles) const;
  Strings argv() const;

  // Those that fatlink's own commands keep. Warns of the ignored, and throws on a refused one.
  Flags kept() const;

  // The existing files that values name, such as a profile or a plugin. Depfiles omit them.
  Strings namedFiles() const;
  // Those that mean this very machine, as -march=native does.
  Flags native() const;

  // Whether they hold -w, in any of its spellings.
  bool silenceWarnings() const;
};

class FlagTable {
 public:
  explicit FlagTable(std::span<const FlagRule> rules);

  // Appends the flag at `index` and moves past it. An unknown flag has no value and Role::Other.
  void take(const Strings& argv, size_t& index, Flags& flags) const;
  Flags parse(const Strings& argv) const;
  // With the flags in the response files that the compiler would read.
  Flags parseCommandLine(const Strings& arguments) const;

  // The spellings whose value may be the next argument.
  Strings spellingsWithValue() const;

 private:
  std::vector<std::pair<std::string, const FlagRule*>> spellings_;  // The longest first.
};

// The flags of clang, which are those of GCC too.
const FlagTable& clangFlagTable();

}  // namespace fatlink
