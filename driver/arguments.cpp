#include "arguments.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "support/argv.h"
#include "support/error.h"
#include "vendor/arch_list.h"

namespace fatlink {
namespace {

// The value in --arch=gfx942 or -j8. The flag tables know the joined forms of -o and -MF.
std::optional<std::string> joinedValue(const std::string& argument, const Option& option) {
  llvm::StringRef rest = argument;
  if (option.value.empty() || !rest.consume_front(option.name)) return std::nullopt;
  const bool joined = option.name.starts_with("--") ? rest.consume_front("=")
                                                    : !rest.empty() && llvm::isDigit(rest.front());
  return joined ? std::optional(rest.str()) : std::nullopt;
}

const FlagTable& flagTableFor(const Strings& argv) {
  Strings archs;
  for (const std::string name : {"--arch", "--offload-arch"})
    archs = archs + valuesOf(argv, name) + valuesAfter(argv, name + "=");
  return archs.empty() ? clangFlagTable() : vendorOfArchs(archs).compiler.flagTable();
}

const std::string& followingValue(const Strings& argv, size_t& index) {
  if (index + 1 == argv.size()) fail("{} needs a value", argv[index]);
  return argv[++index];
}

}  // namespace

std::string asPath(const std::string& argument) {
  return argument.starts_with('-') ? "./" + argument : argument;
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arguments::Arguments(const Strings& argv, const Options& options, OtherFlags otherFlags) {
  const FlagTable* table = otherFlags == OtherFlags::GoToCompiler ? &flagTableFor(argv) : nullptr;
  bool onlyInputs = false;
  for (size_t i = 0; i < argv.size();) {
    const std::string& argument = argv[i];
    if (onlyInputs || !argument.starts_with('-')) {
      inputs_.push_back(asPath(argv[i++]));
    } else if (argument == "--") {
      onlyInputs = true;
      ++i;
    } else if (takeOption(argv, i, options)) {
      ++i;
    } else if (table != nullptr) {
      Flags flags;
      table->take(argv, i, flags);
      for (const Flag& flag : flags) addFlag(flag, options);
    } else {
      fail("unknown option {}", argument);
    }
  }
}

// A compiler's spelling of one of the command's own options means that option.
void Arguments::addFlag(const Flag& flag, const Options& options) {
  if (flag.role() == Role::Input)
    inputs_.push_back(asPath(flag.value));
  else if (std::ranges::count(options, flag.name(), &Option::name) != 0)
    given_[flag.name()].push_back(flag.value);
  else
    flags_.push_back(flag);
}

bool Arguments::takeOption(const Strings& argv, size_t& index, const Options& options) {
  for (const Option& option : options) {
    std::optional<std::string> value = joinedValue(argv[index], option);
    if (argv[index] == option.name) value = option.value.empty() ? "" : followingValue(argv, index);
    if (!value) continue;
    given_[std::string(option.name)].push_back(*value);
    return true;
  }
  return false;
}

bool Arguments::has(std::string_view option) const { return given_.contains(option); }

Strings Arguments::values(std::string_view option) const {
  const auto found = given_.find(option);
  return found == given_.end() ? Strings() : found->second;
}

std::string Arguments::value(std::string_view option) const {
  return has(option) ? values(option).back() : "";
}

std::string Arguments::required(std::string_view option) const {
  if (value(option).empty()) fail("{} is required", option);
  return value(option);
}

std::optional<unsigned> Arguments::number(std::string_view option, unsigned least,
                                          unsigned most) const {
  if (!has(option)) return std::nullopt;
  unsigned result = 0;
  if (llvm::StringRef(value(option)).getAsInteger(10, result) || result < least || result > most)
    fail("{} takes a number from {} to {}, not '{}'", option, least, most, value(option));
  return result;
}

std::string Arguments::onlyInput(std::string_view what) const {
  if (inputs_.empty()) fail("no {} given", what);
  if (inputs_.size() > 1) fail("expected one {}, found {}", what, join(inputs_, ", "));
  return inputs_.front();
}

Strings Arguments::forward(const Options& options) const {
  Strings argv;
  for (const Option& option : options)
    for (const std::string& value : values(option.name))
      argv.push_back(std::string(option.name) + (option.value.empty() ? "" : "=" + value));
  return argv;
}

}  // namespace fatlink
