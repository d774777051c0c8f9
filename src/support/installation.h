// Where this fatlink and its data are.
#pragma once

#include <string>

namespace fatlink {

std::string version();
// A digest of the sources of fatlink that can shape a result: the shared layers, and the directory
// `part` of src/. It is the same on every machine. cmake/build/SourceDigests.cmake writes it.
std::string sourceDigest(const std::string& part);
std::string executablePath();

// A file or directory under share/fatlink. Throws if the install lacks it.
std::string sharedData(const std::string& name);

}  // namespace fatlink
