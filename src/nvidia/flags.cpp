#include "nvidia/flags.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <optional>

#include "nvidia/words.h"
#include "support/error.h"

namespace fatlink::nvidia {
namespace {

enum class Role : uint8_t {
  Preprocessor,
  Include,
  Host,
  HostList,
  Nvcc,
  Standard,
  Registers,
  Runtime,
  OptionFile,
  Relocatable,
  Architecture,
  Dropped,
};

// A flag with a value, which is the next word or follows "=". After `hostName` it may be joined.
struct ValueFlag {
  std::string_view names;
  Role role;
  std::string_view hostName;
};

constexpr ValueFlag kValueFlags[] = {
    {"--define-macro", Role::Preprocessor, "-D"},
    {"--undefine-macro", Role::Preprocessor, "-U"},
    {"--include-path --include-directory", Role::Preprocessor, "-I"},
    {"--system-include", Role::Preprocessor, "-isystem"},
    {"", Role::Preprocessor, "-iquote"},
    {"", Role::Preprocessor, "-idirafter"},
    {"--pre-include", Role::Include, "-include"},
    {"", Role::Include, "-imacros"},
    {"--sysroot", Role::Host, "--sysroot"},
    {"--param", Role::Host, "--param"},
    {"-Xcompiler --compiler-options", Role::HostList},
    {"-Xptxas --ptxas-options -Xnvlink --nvlink-options -Xcudafe -Xcicc -Xfatbin", Role::Nvcc},
    {"-std --std", Role::Standard},
    {"-maxrregcount --maxrregcount", Role::Registers},
    {"-cudart --cudart", Role::Runtime},
    {"-optf --options-file", Role::OptionFile},
    {"-rdc --relocatable-device-code", Role::Relocatable},
    {"-arch --gpu-architecture -code --gpu-code -gencode --generate-code", Role::Architecture},
    {"-t --threads", Role::Dropped},
};

// A flag is the host compiler's if it starts like one of these and like none of nvcc's.
constexpr std::string_view kHostPrefixes =
    "-f -W -m -g -Os -Og -Oz -Ofast -pthread -pedantic -pipe -nostd -stdlib= -B --coverage";
constexpr std::string_view kNvccPrefixes =
    "-ftz -fmad -forward- -ftemplate- -fdevice- -m64 -gen- -Ofast-compile "
    "-Wdefault-stream-launch -Wmissing-launch-bounds -Wext-lambda-captures-this "
    "-Wno-deprecated-declarations -Wno-deprecated-gpu-targets";
constexpr std::string_view kNvccErrorKinds =
    "all-warnings cross-execution-space-call reorder default-stream-launch missing-launch-bounds "
    "ext-lambda-captures-this deprecated-declarations";

constexpr std::string_view kLtoFlags = "-dlto --dlink-time-opt -lto";
constexpr std::string_view kImpliedFlags =
    "-dc --device-c -c --compile -cubin --cubin -keep --keep -save-temps --save-temps";

bool isOneOf(std::string_view word, std::string_view list) {
  return contains(split(list, " "), word);
}

bool startsLike(std::string_view word, std::string_view prefixes) {
  return std::ranges::any_of(split(prefixes, " "),
                             [&](const std::string& prefix) { return word.starts_with(prefix); });
}

// Moves `index` past the value if that is a word of its own.
std::optional<std::string> valueOf(const ValueFlag& flag, const Strings& words, size_t& index) {
  const std::string& word = words[index];
  const std::string name = word.substr(0, word.find('='));
  if (isOneOf(name, flag.names) || (!name.empty() && name == flag.hostName)) {
    if (name != word) return word.substr(name.size() + 1);
    if (++index == words.size()) fail("{} needs a value", word);
    return words[index];
  }
  if (flag.hostName.empty() || !word.starts_with(flag.hostName)) return std::nullopt;
  return word.substr(flag.hostName.size());
}

// nvcc knows only the ISO dialects.
void addStandard(Flags& flags, const std::string& value) {
  const bool gnu = value.starts_with("gnu");
  flags.nvcc.push_back("-std=" + (gnu ? "c" + value.substr(3) : value));
  if (gnu) flags.host.push_back("-std=" + value);
}

void addValueFlag(Flags& flags, const ValueFlag& flag, const std::string& value) {
  const Strings forHost{std::string(flag.hostName), value};
  const std::string name(flag.names.substr(0, flag.names.find(' ')));
  switch (flag.role) {
    case Role::Preprocessor:
      return append(flags.preprocessor, forHost);
    case Role::Include:
      return append(flags.includes, forHost);
    case Role::Host:
      return append(flags.host, forHost);
    case Role::HostList:
      return append(flags.host, splitWords(value, ", \t"));
    case Role::Standard:
      return addStandard(flags, value);
    case Role::Registers:
      flags.limitsRegisters = true;
      return append(flags.nvcc, {name, value});
    case Role::Runtime:
      flags.sharedRuntime = value == "shared";
      return;
    case Role::OptionFile:
      append(flags.optionFiles, split(value, ","));
      return append(flags.nvcc, {name, value});
    case Role::Relocatable:
      if (value != "true") fail("-rdc={}: fatlink always compiles relocatable device code", value);
      return;
    case Role::Architecture:
      fail("an nvcc flag chooses the architecture '{}'\n  use --arch, or ARCHS in CMake", value);
    case Role::Nvcc:
    case Role::Dropped:
      return;
  }
}

bool takeValueFlag(Flags& flags, const Strings& words, size_t& index) {
  for (const ValueFlag& flag : kValueFlags) {
    const size_t first = index;
    const std::optional<std::string> value = valueOf(flag, words, index);
    if (!value) continue;
    if (flag.role == Role::Nvcc)
      flags.nvcc.insert(flags.nvcc.end(), &words[first], &words[index] + 1);
    addValueFlag(flags, flag, *value);
    return true;
  }
  return false;
}

// Both compilers have -Werror, but only nvcc's names these kinds.
bool isNvccError(const Strings& words, size_t index) {
  constexpr std::string_view kJoined = "-Werror=";
  if (words[index].starts_with(kJoined))
    return startsLike(words[index].substr(kJoined.size()), kNvccErrorKinds);
  return words[index] == "-Werror" && index + 1 < words.size() &&
         startsLike(words[index + 1], kNvccErrorKinds);
}

bool isHostFlag(const Strings& words, size_t index) {
  const std::string& word = words[index];
  return word != "-g" && word != "-Wreorder" && startsLike(word, kHostPrefixes) &&
         !startsLike(word, kNvccPrefixes) && !isNvccError(words, index);
}

// A multiprocessor has four register files. Each holds a quarter of a block's warps, and gives
// every thread a multiple of eight registers.
constexpr unsigned kRegistersPerLane = 512;
constexpr unsigned kThreadsPerRound = 4 * 32;

}  // namespace

Flags sortFlags(const Strings& words, std::optional<unsigned> maxThreads) {
  Flags flags;
  for (size_t i = 0; i < words.size(); ++i) {
    if (takeValueFlag(flags, words, i) || isOneOf(words[i], kImpliedFlags)) continue;
    if (words[i].starts_with(kArchListFlag))
      flags.archList = words[i].substr(kArchListFlag.size());
    else if (isOneOf(words[i], kLtoFlags))
      flags.lto = true;
    else
      (isHostFlag(words, i) ? flags.host : flags.nvcc).push_back(words[i]);
  }
  if (maxThreads && !flags.limitsRegisters)
    flags.nvcc.push_back(format("-maxrregcount={}", registersFor(*maxThreads)));
  return flags;
}

unsigned registersFor(unsigned threads) {
  const unsigned rounds = llvm::divideCeil(threads, kThreadsPerRound);
  return std::min(255U, kRegistersPerLane / rounds / 8 * 8);
}

unsigned threadsFor(unsigned registers) {
  const auto allocated = static_cast<unsigned>(llvm::alignTo(std::max(registers, 1U), 8));
  return std::min(1024U, kRegistersPerLane / allocated * kThreadsPerRound);
}

}  // namespace fatlink::nvidia
