#include "store/places.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <functional>

#include "support/argv.h"
#include "support/error.h"

namespace fatlink {
namespace {

std::string markOf(size_t place) { return format("\1{}\2", place); }

bool isWithin(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

// A colour ends with a digit and m, or with [K.
bool mayPrecedePath(llvm::StringRef text) {
  return text.empty() || !isPlainPath(text.take_back()) || text.ends_with("-I") ||
         text.ends_with("=") || text.ends_with("[K") ||
         (text.ends_with("m") && text.take_back(8).contains('\33'));
}

}  // namespace

bool isPlainPath(std::string_view path) {
  return std::ranges::all_of(
      path, [](char c) { return llvm::isAlnum(c) || llvm::StringRef("/._+-=@").contains(c); });
}

Places::Places(const Strings& directories, std::string_view fixedText) {
  Strings candidates;
  for (const llvm::StringRef given : directories)
    if (const std::string directory = given.rtrim('/').str();
        directory.starts_with('/') && isPlainPath(directory) && !contains(candidates, directory))
      candidates.push_back(directory);
  std::erase_if(candidates, [&](const std::string& directory) {
    return fixedText.find(directory) != std::string_view::npos;
  });
  for (const std::string& directory : candidates)
    if (std::ranges::count_if(candidates, std::bind_front(isWithin, directory)) == 1)
      places_.push_back(directory);
}

std::optional<size_t> Places::holderOf(std::string_view path) const {
  const auto found = std::ranges::find_if(places_, std::bind_front(isWithin, path));
  return found == places_.end() ? std::nullopt : std::optional<size_t>(found - places_.begin());
}

std::string Places::hide(const std::string& path) const {
  const std::optional<size_t> place = holderOf(path);
  return place ? markOf(*place) + path.substr(places_[*place].size()) : path;
}

std::string Places::hideInText(std::string text) const {
  for (size_t place = 0; place < places_.size(); ++place)
    for (size_t at = 0; (at = text.find(places_[place], at)) != std::string::npos; ++at)
      if (const llvm::StringRef next = llvm::StringRef(text).substr(at + places_[place].size(), 1);
          mayPrecedePath({text.data(), at}) && (next.empty() || next == "/" || !isPlainPath(next)))
        text.replace(at, places_[place].size(), markOf(place));
  return text;
}

std::string Places::show(std::string text) const {
  for (size_t place = 0; place < places_.size() && text.find('\1') != std::string::npos; ++place)
    text = replaceAll(text, markOf(place), places_[place]);
  return text;
}

}  // namespace fatlink
