// Where this fatlink and its data are.
#pragma once

#include <string>

namespace fatlink {

std::string version();
std::string executablePath();

// A file or folder under share/fatlink. Throws if the install lacks it.
std::string sharedData(const std::string& name);

// For what is worked out once per compiler: FATLINK_CACHE_DIR, else fatlink in the user's cache
// folder. It may be deleted at any time between builds.
std::string cacheDirectory();

}  // namespace fatlink
