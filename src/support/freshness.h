// Remembering which files something was made from, to tell later whether it is still right.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "support/text.h"

namespace fatlink {

// Nanoseconds on the clock of file times.
int64_t fileClockNow();

// Changes whenever the file is written or replaced; empty if there is no such file.
std::string stampOf(const std::string& path);

// Writes a record of the files as they are now. One that changed after `startedAt` may have been
// read before the change, and is recorded as already stale.
void recordFiles(const std::string& record, const Strings& files, int64_t startedAt);

// The recorded files, if the record exists and none of them has changed since.
std::optional<Strings> unchangedFiles(const std::string& record);

// Brings `path` up to date and returns the files that it is made from. If it is missing or stale,
// `make` writes it to the path that it is given and returns those files. Whatever else the result
// depends on must be in the name. Of several processes that ask at once, one makes it and the rest
// wait.
Strings derive(const std::string& path, const std::function<Strings(const std::string&)>& make);

}  // namespace fatlink
