// Static archives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.h"
#include "support/text.h"

namespace fatlink {

struct ArchiveMember {
  std::string name;  // "libx.a(y.o)"
  Bytes bytes;
  std::string fileName;  // "y.o"
};

bool isArchive(std::string_view bytes);

// Reads thin archives too. `path` is where the archive is.
std::vector<ArchiveMember> readArchive(const std::string& path, const Bytes& bytes);

// The same, but a file that is no archive counts as its own only member.
std::vector<ArchiveMember> membersOrFile(const std::string& path, const Bytes& bytes);

// The files that hold the members of a thin archive. None for any other file.
Strings filesOfThinArchive(const std::string& path);

// Members take the file names of `files`. The archive has no symbol index.
void writeArchive(const std::string& path, const Strings& files);

}  // namespace fatlink
