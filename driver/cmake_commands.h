// The hidden commands behind the CMake package. They change with it, and are no interface.
#pragma once

#include <map>

#include "commands.h"

namespace fatlink {

// The folder of the installed package, for fatlink_DIR.
std::string cmakeDirectory();

// `name` is cmake-archs, cmake-plan, cmake-step or cmake-listings.
int runCMakeCommand(const std::string& name, const Strings& words);

int runCMakeArchs(const Strings& words);
int runCMakePlan(const Strings& words);
int runCMakeStep(const Strings& words);
int runCMakeListings(const Strings& words);

// What CMake hands over in a file: lines of `<key> <value>`, which need no quoting. Lines with no
// value are left out.
using KeyedLines = std::map<std::string, Strings, std::less<>>;
KeyedLines readKeyedLines(const std::string& path);

// The file in a library's folder that holds a source's guard, or nothing if it has none.
std::string guardFileOf(const std::string& folder, const std::string& source);

// The compiler flags that the `flags` steps recorded, by source. Those under "" are for the rest.
std::map<std::string, Strings> readRecordedFlags(const Strings& records);

}  // namespace fatlink
