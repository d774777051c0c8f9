#include "amdgpu/lld_command.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "amdgpu/compile/cc1_flags.h"
#include "amdgpu/target.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

constexpr FlagRule kLldFlags[] = {
    {"-o", Arity::Value, Role::Output},
    {"-plugin-opt --plugin-opt -mllvm --mllvm", Arity::Value, Role::CodeGeneration},
    {"--lto-O", Arity::Prefix, Role::Optimisation},
    {"--lto-CGO", Arity::Prefix},
    {"--whole-archive"},
    {"--no-whole-archive"},
    {"--build-id", Arity::Prefix, Role::DeviceLinker},
    // fatlink's link has the effect of these anyway, or they change only how lld spends its time.
    {"-shared --no-undefined --gc-sections", Arity::None, Role::Other, Handling::Implied},
    {"-flavor", Arity::Value, Role::Other, Handling::Implied, "", "gnu"},
    {"-m", Arity::Value, Role::Other, Handling::Implied, "", "elf64_amdgpu"},
    {"--threads --lto-partitions", Arity::Value, Role::Other, Handling::Implied},
    {"-L", Arity::Joined, Role::Other, Handling::Implied},
};

class LldReader {
 public:
  LldCommand read(const Strings& arguments) {
    static const FlagTable table(kLldFlags);
    for (const Flag& flag : table.parseCommandLine(arguments))
      if (!take(flag)) fail("the device link has the option {}", join(flag.argv, " "));
    if (!Target::parse(command_.arch)) fail("{} is no AMD processor", command_.arch);
    // lld generates code at level 2 unless it optimises at level 3.
    if (generatorLevel_.value_or(level_ == "3" ? "3" : "2") != level_)
      fail("the device link optimises and generates code at two levels");
    std::ranges::sort(targetFeatures_);
    for (const std::string& feature : targetFeatures_)
      if (command_.arch.find(feature) == std::string::npos) command_.arch += feature;
    command_.flags = clangFlagTable().parse(Strings{"-O" + level_} + clangFlags_);
    return command_;
  }

 private:
  bool take(const Flag& flag) {
    if (flag.name().ends_with("-whole-archive")) isWhole_ = flag.name() == "--whole-archive";
    if (flag.name() == "--lto-CGO") generatorLevel_ = flag.value;
    switch (flag.role()) {
      case Role::Input:
        command_.inputs.push_back(flag.value);
        return isWhole_ || !isFile(flag.value) || !isArchive(MappedFile(flag.value).bytes());
      case Role::Output:
        command_.output = flag.value;
        return true;
      case Role::Optimisation:
        return takeLevel(flag.value);
      case Role::CodeGeneration:
        return takeCodeOption(flag.value);
      case Role::DeviceLinker:
        append(clangFlags_, {"-Xoffload-linker", flag.argv.front()});
        return true;
      default:
        return flag.isKnown();
    }
  }

  bool takeLevel(llvm::StringRef level) {
    level_ = level;
    return contains({"0", "1", "2", "3"}, level_);
  }

  bool takeCodeOption(llvm::StringRef option) {
    if (option.consume_front("O")) return takeLevel(option);
    if (option.consume_front("mcpu=")) {
      command_.arch = option;
    } else if (option.consume_front("-mattr=")) {
      for (const std::string& feature : split(option.str(), ",")) takeFeature(feature);
    } else if (option != "-amdgpu-internalize-symbols") {
      append(clangFlags_, {"-mllvm", option.str()});
      return pureHipFlags().hasLlvmOption(option);
    }
    return true;
  }

  void takeFeature(const std::string& feature) {
    if (feature.substr(1) == "xnack" || feature.substr(1) == "sramecc")
      targetFeatures_.push_back(format(":{}{}", feature.substr(1), feature.front()));
    else
      append(clangFlags_, {"-Xclang", "-target-feature", "-Xclang", feature});
  }

  LldCommand command_;
  Strings clangFlags_;
  Strings targetFeatures_;
  std::string level_ = "2";
  std::optional<std::string> generatorLevel_;
  bool isWhole_ = false;
};

}  // namespace

bool isLldForAmd(const Strings& arguments) {
  return contains(arguments, "elf64_amdgpu") ||
         std::ranges::any_of(arguments, [](const std::string& argument) {
           return argument.starts_with("-plugin-opt=mcpu=gfx");
         });
}

LldCommand readLldCommand(const Strings& arguments) { return LldReader().read(arguments); }

}  // namespace fatlink::amdgpu
