#include "plan/source_archs.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "support/error.h"

namespace fatlink {
namespace {

Strings namesOfVendor(const CompileUnit& unit, const Vendor& own) {
  Strings names;
  for (const std::string& typed : split(join(unit.archs, ";"), ";, \t\r\n")) {
    const std::string name = llvm::StringRef(typed).lower();
    if (own.archs.canonical(name))
      names.push_back(name);
    else if (std::ranges::none_of(
                 vendors(), [&](auto* any) { return any->archs.canonical(name).has_value(); }))
      fail("unknown architecture '{}' for {}\n  names look like gfx942, sm_90 or 9.0a", typed,
           unit.members.front());
  }
  return names;
}

}  // namespace

Strings archsOf(const CompileUnit& unit, const ArchList& library, const Session& session) {
  if (unit.archs.empty()) return library.archs;
  const Vendor& vendor = *library.vendor;
  const Strings names = namesOfVendor(unit, vendor);
  Strings wanted;
  Strings joined;
  for (const std::string& arch : library.archs) {
    const ArchMatch match = vendor.archs.match(names, arch);
    if (match.joinsImage) joined.push_back(arch);
    if (match.joinsImage && !unit.standalone) continue;
    for (const std::string& own : match.archs)
      if (!contains(wanted, own)) wanted.push_back(own);
  }
  if (unit.standalone) return vendor.archs.combine(session, wanted);

  for (const std::string& own : wanted)
    if (std::ranges::none_of(
            joined, [&](auto& arch) { return vendor.archs.match({own}, arch).joinsImage; }))
      fail(
          "{} asks for {}, which cannot be linked into an image for {}\n"
          "  add {} to the library's architectures, or make the source stand-alone",
          unit.members.front(), own, join(library.archs, " or "), own);
  return joined;
}

}  // namespace fatlink
