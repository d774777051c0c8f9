#include "core/search_path.h"

#include "support/argv.h"
#include "support/files.h"

namespace fatlink {
namespace {

bool looksElsewhere(const std::string& word) {
  static const Strings kFlags = split(
      "-F -I- -imacros -include-pch -iprefix -isystem-after -stdlib++-isystem --include --imacros",
      " ");
  if (!word.starts_with("-Wp,")) return startsWithAny(word, kFlags);
  const Strings options = split(word.substr(4), ",");
  return !std::ranges::all_of(options,
                              [](const auto& each) { return startsWithAny(each, {"-D", "-U"}); });
}

}  // namespace

void SearchPath::add(const Strings& argv) {
  static const Strings kFlags = split(
      "-I -isystem -iquote -idirafter -cxx-isystem -internal-isystem -internal-externc-isystem "
      "-include -D",
      " ");
  for (size_t i = 0; i < argv.size(); ++i) {
    isKnown &= !looksElsewhere(argv[i]);
    if (argv[i].starts_with("-Wp,")) append(macros, valuesAfter(split(argv[i], ","), "-D"));
    const auto flag = std::ranges::find_if(
        kFlags, [&](const std::string& each) { return argv[i].starts_with(each); });
    if (flag == kFlags.end()) continue;
    const std::string value =
        argv[i] == *flag && i + 1 < argv.size() ? argv[++i] : argv[i].substr(flag->size());
    Strings& list = *flag == "-include" ? forcedIncludes : *flag == "-D" ? macros : directories;
    if (contains(list, value)) continue;
    list.push_back(value);
    // These start with the system's root, and a file in a directory's place is a map of headers.
    isKnown &= &list != &directories || (!startsWithAny(value, {"=", "$"}) && !isFile(value));
  }
}

}  // namespace fatlink
