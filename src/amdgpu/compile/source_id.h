// clang gives each source an id, which it makes of the source's path and the whole command line,
// and puts a hash of it into the names of some symbols. So no two build directories would share a
// result.
//
// The front end gets the real id. The plugin then gives those symbols a fixed suffix instead, and
// they get the real one back once the code is made. Wherever else the id stands, as in the name
// that host code registers, it stays, and the result is shared only with a compile of the same id.
//
// A self-contained source needs its id only to keep a few host symbols apart. It is compiled with
// one that all such sources share, and those symbols alone get one of its own at the end.
#pragma once

#include "amdgpu/compile/back_end.h"

namespace fatlink::amdgpu {

constexpr std::string_view kSharedId = "-cuid=fatlink";

class SourceId {
 public:
  explicit SourceId(const Strings& frontEnd);

  const std::string& suffix() const { return suffix_; }

  // The flags by which the plugin hides the id.
  Strings hidingFlags() const;

  // Renames the symbols of an ELF object through its symbol table, and those of bitcode by way of
  // the compiler, because bitcode may hold hashes of them.
  void restore(const Session& session, const BackEnd& backEnd, const std::string& path) const;

 private:
  std::string suffix_;  // Empty if there is no id.
};

}  // namespace fatlink::amdgpu
