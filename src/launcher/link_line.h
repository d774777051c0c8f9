// Finds the relocatable device code on a host link's command line.
#pragma once

#include <optional>
#include <set>

#include "support/archive.h"
#include "vendor/vendor.h"

namespace fatlink {

struct LinkedFile {
  // Whether the host link may take this member of it.
  bool takes(const ArchiveMember& member) const {
    return !taken || taken->contains(member.fileName);
  }

  std::string path;
  std::optional<std::set<std::string>> taken;  // The members' names, if the linker was asked.
  std::set<std::string> takenAsFiles;          // Members that are among the linked files too.
};

// The files that a linker's command line names, in order, with those that -l names. `linker` is the
// job as the compiler's driver prints it, and so has the directories that the driver adds.
std::vector<LinkedFile> filesOnLinkLine(const Strings& linker);

struct DeviceInputs {
  const Vendor* vendor = nullptr;  // Null if there are none.
  std::vector<LinkedFile> files;   // The objects and archives.
  Strings archs;                   // Those that all of them have.
};

// Leaves out the files that an image on the same line serves. There are none if the host link
// takes no relocatable code. Throws if only the compiler can link
// what is left.
DeviceInputs deviceInputsAmong(const std::vector<LinkedFile>& files);

}  // namespace fatlink
