// Stamps for the files that a compile reads.
#pragma once

#include <map>
#include <string>

#include "support/text.h"

namespace fatlink {

// Such a stamp also changes when a file of the same time and size is renamed over the file, and
// when one appears that an #include might find in its place. It means nothing on another machine.
class SourceStamps {
 public:
  // Looks at the folders of the sources, and at those that the flags and CPATH add to the search.
  SourceStamps(const Strings& sources, const Strings& flags);

  // Empty if there is no such file.
  std::string operator()(const std::string& path) const;

 private:
  std::multimap<std::string, std::string, std::less<>> foldersHolding_;  // By the name of an entry.
};

}  // namespace fatlink
