#include "core/flags.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <optional>

#include "support/error.h"
#include "support/files.h"
#include "support/response_files.h"

namespace fatlink {
namespace {

constexpr FlagRule kUnknownFlag;
constexpr FlagRule kInputFile{.role = Role::Input};

std::optional<Flag> matchFlag(const std::string& spelling, const FlagRule& rule,
                              const Strings& argv, size_t index) {
  const std::string& argument = argv[index];
  if (!argument.starts_with(spelling)) return std::nullopt;
  Flag flag{&rule, argument.substr(spelling.size()), {argument}};
  const bool takesValue = rule.arity == Arity::Value || rule.arity == Arity::Joined;
  if (rule.arity == Arity::PrefixAndValue || (takesValue && flag.value.empty())) {
    if (index + 1 == argv.size() && !rule.values.empty()) return std::nullopt;
    if (index + 1 == argv.size()) fail("{} needs a value", argument);
    flag.value = flag.argv.emplace_back(argv[index + 1]);
  } else if (takesValue && flag.value.starts_with('=')) {
    flag.value.erase(0, 1);
  } else if (!flag.value.empty() && (rule.arity == Arity::None || rule.arity == Arity::Value)) {
    return std::nullopt;
  }
  const std::string firstValue = flag.value.substr(0, flag.value.find(','));
  if (!rule.values.empty() && !contains(split(rule.values, " "), firstValue)) return std::nullopt;
  return flag;
}

// A short text may be a tool's file of options, which may name further files.
void addNamedFiles(std::string_view text, Strings& files) {
  constexpr size_t kLargestOptionsFile = 64 << 10;
  for (const std::string& part : split(text, "=,") + split(text, "=,@\"' \t\r\n")) {
    if (contains(files, part) || !isFile(part)) continue;
    files.push_back(part);
    const Bytes bytes = MappedFile(part).bytes();
    if (bytes.size() <= kLargestOptionsFile && bytes.find('\0') == std::string_view::npos)
      addNamedFiles(bytes, files);
  }
}

}  // namespace

bool Flag::isKnown() const { return rule != &kUnknownFlag; }

std::string Flag::name() const {
  return std::string(rule->spellings.substr(0, rule->spellings.find(' ')));
}

bool Flags::has(Role role) const { return std::ranges::count(*this, role, &Flag::role) != 0; }

Strings Flags::values(Role role) const {
  Strings found;
  for (const Flag& flag : only({role})) found.push_back(flag.value);
  return found;
}

std::string Flags::value(Role role) const { return has(role) ? values(role).back() : ""; }

Flags Flags::only(Roles roles) const {
  Flags flags = *this;
  std::erase_if(flags, [&](const Flag& flag) { return !llvm::is_contained(roles, flag.role()); });
  return flags;
}

Flags Flags::without(Roles roles) const {
  Flags flags = *this;
  std::erase_if(flags, [&](const Flag& flag) { return llvm::is_contained(roles, flag.role()); });
  return flags;
}

Strings Flags::argv() const {
  Strings all;
  for (const Flag& flag : *this)
    if (flag.role() != Role::OptionsFile) append(all, flag.argv);
  return all;
}

Flags Flags::kept() const {
  Flags flags;
  for (const Flag& flag : *this) {
    const FlagRule& rule = *flag.rule;
    if (rule.handling == Handling::Kept) flags.push_back(flag);
    if (rule.handling == Handling::Ignored)
      warn("{} has no effect here\n  {}", join(flag.argv, " "), rule.wayOut);
    if (rule.handling == Handling::Refused)
      fail("{} is not supported\n  {}", join(flag.argv, " "), rule.wayOut);
  }
  return flags;
}

Strings Flags::namedFiles() const {
  Strings files;
  for (const Flag& flag : only({Role::Other, Role::Device, Role::CodeGeneration, Role::Host,
                                Role::HostList, Role::DeviceLinker, Role::OptionsFile}))
    addNamedFiles(flag.argv.back(), files);
  return files;
}

Flags Flags::native() const {
  Flags flags = without({Role::Input, Role::Output, Role::Macro, Role::Depfile, Role::Toolchain,
                         Role::IncludeDirectory, Role::SystemIncludeDirectory, Role::OptionsFile});
  std::erase_if(flags, [](const Flag& flag) {
    return !contains(split(flag.argv.back(), "=,+ \""), "native");
  });
  return flags;
}

bool Flags::silenceWarnings() const {
  return std::ranges::any_of(*this, [](const Flag& flag) {
    return contains({"-w", "--no-warnings", "--disable-warnings"}, flag.argv.front());
  });
}

FlagTable::FlagTable(std::span<const FlagRule> rules) {
  for (const FlagRule& rule : rules)
    for (std::string& spelling : split(rule.spellings, " "))
      spellings_.emplace_back(std::move(spelling), &rule);
  std::ranges::stable_sort(spellings_, std::greater(), [](auto& row) { return row.first.size(); });
}

void FlagTable::take(const Strings& argv, size_t& index, Flags& flags) const {
  const std::string& argument = argv[index];
  std::optional<Flag> flag;
  if (!argument.starts_with('-') || argument == "-") flag = {&kInputFile, argument, {argument}};
  for (auto row = spellings_.begin(); !flag && row != spellings_.end(); ++row)
    flag = matchFlag(row->first, *row->second, argv, index);
  if (!flag) flag = {&kUnknownFlag, "", {argument}};
  index += flag->argv.size();
  flags.push_back(*flag);
  if (flag->role() != Role::OptionsFile) return;

  Strings files;
  const Flags held =
      parse(expandOptionsFiles(flag->argv, split(flag->rule->spellings, " "), files));
  flags.back().argv = {join(files, ",")};
  flags.add(held);
}

Flags FlagTable::parse(const Strings& argv) const {
  Flags flags;
  for (size_t index = 0; index < argv.size();) take(argv, index, flags);
  return flags;
}

// A compiler that has a flag for options files leaves @FILE to its tools.
Flags FlagTable::parseCommandLine(const Strings& arguments) const {
  const bool hasOwn = std::ranges::any_of(
      spellings_, [](const auto& row) { return row.second->role == Role::OptionsFile; });
  return parse(hasOwn ? arguments : expandResponseFiles(arguments));
}

Strings FlagTable::spellingsWithValue() const {
  Strings found;
  for (const auto& [spelling, rule] : spellings_)
    if (rule->arity != Arity::None && rule->arity != Arity::Prefix && !contains(found, spelling))
      found.push_back(spelling);
  return found;
}

}  // namespace fatlink
