#include "arguments.h"

#include <llvm/ADT/StringRef.h>

#include "compiler_flags.h"
#include "support/error.h"

namespace fatlink {
namespace {

// The value in "--arch=gfx942", "-j8" or "-MFa.d". "-o" has no such form: nvcc has -odir and more.
std::optional<std::string> joinedValue(const std::string& word, const Option& option) {
  if (option.value.empty() || option.name == "-o") return std::nullopt;
  const std::string prefix = std::string(option.name) + (option.name.starts_with("--") ? "=" : "");
  if (!word.starts_with(prefix)) return std::nullopt;
  return word.substr(prefix.size());
}

const std::string& followingValue(const Strings& words, size_t& index) {
  if (index + 1 == words.size()) fail("{} needs a value", words[index]);
  return words[++index];
}

}  // namespace

std::string asPath(const std::string& word) { return word.starts_with('-') ? "./" + word : word; }

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arguments::Arguments(const Strings& words, const Options& options, OtherFlags otherFlags) {
  bool onlyInputs = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (onlyInputs || !word.starts_with('-')) {
      inputs_.push_back(asPath(word));
    } else if (word == "--") {
      onlyInputs = true;
    } else if (!takeOption(words, i, options)) {
      if (otherFlags == OtherFlags::AreErrors) fail("unknown option {}", word);
      compilerFlags_.push_back(word);
      if (takesSeparateValue(word)) compilerFlags_.push_back(followingValue(words, i));
    }
  }
}

bool Arguments::takeOption(const Strings& words, size_t& index, const Options& options) {
  for (const Option& option : options) {
    std::optional<std::string> value = joinedValue(words[index], option);
    if (words[index] == option.name)
      value = option.value.empty() ? "" : followingValue(words, index);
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
  Strings words;
  for (const Option& option : options)
    for (const std::string& value : values(option.name))
      words.push_back(std::string(option.name) + (option.value.empty() ? "" : "=" + value));
  return words;
}

}  // namespace fatlink
