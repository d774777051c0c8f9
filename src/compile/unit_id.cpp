#include "compile/unit_id.h"

#include <algorithm>

#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

// A root counts only as whole components of a path: /a/b is no root of /a/b.cu or of /x/a/b.
std::string withoutRoots(std::string text, const Strings& roots) {
  constexpr std::string_view kBefore = "=\"' ";
  constexpr std::string_view kAfter("/\"' \0", 5);
  for (size_t i = 0; i < roots.size(); ++i) {
    const std::string root = roots[i].substr(0, roots[i].find_last_not_of('/') + 1);
    for (size_t at = text.find(root); at != std::string::npos; at = text.find(root, at + 1))
      if ((at == 0 || kBefore.find(text[at - 1]) != std::string::npos) &&
          kAfter.find(text[at + root.size()]) != std::string::npos)
        return text.replace(at, root.size(), format("<root {}>", i));
  }
  return text;
}

}  // namespace

std::string unitId(const std::string& source, const Flags& flags, const std::string& library,
                   const Strings& roots) {
  Strings parts{library, withoutRoots(absolutePath(source), roots)};
  for (const Flag& flag : flags.only({Role::Macro, Role::IncludeDirectory, Role::ForcedInclude}))
    parts.push_back(flag.name() + withoutRoots(flag.value, roots));
  std::sort(parts.begin() + 2, parts.end());  // CMake puts the same flags in another order.
  return hashOf(parts).substr(0, 16);
}

}  // namespace fatlink
