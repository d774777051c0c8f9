#include "unit_id.h"

#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

std::string withoutRoots(std::string text, const Strings& roots) {
  for (size_t i = 0; i < roots.size(); ++i)
    if (const size_t at = text.find(roots[i]); at != std::string::npos)
      return text.replace(at, roots[i].size(), format("<root {}>", i));
  return text;
}

// Each as one word, however it was written: "-D" "X" gives "-DX".
Strings preprocessorFlags(const Strings& flags) {
  Strings kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    for (const std::string_view name : {"-D", "-U", "-I", "-include", "-imacros"}) {
      if (!flags[i].starts_with(name)) continue;
      kept.push_back(flags[i]);
      if (flags[i] == name && i + 1 < flags.size()) kept.back() += flags[++i];
      break;
    }
  }
  return kept;
}

}  // namespace

std::string unitId(const std::string& source, const Strings& flags, const std::string& library,
                   const Strings& roots) {
  Strings parts{library, withoutRoots(absolutePath(source), roots)};
  for (const std::string& flag : preprocessorFlags(flags))
    parts.push_back(withoutRoots(flag, roots));
  return hashOf(parts).substr(0, 16);
}

}  // namespace fatlink
