// Where fatlink keeps things between commands.
#pragma once

#include <string>

namespace fatlink {

// FATLINK_CACHE_DIR, else `fatlink` in the user's cache directory. Others may share it.
std::string storeDirectory();

// For what must not come from anyone else: the plugin, which a compiler loads, and what is known
// of this machine's tools. It is FATLINK_PRIVATE_DIR, else `fatlink-private` in the user's cache
// directory, else one among the temporary files. Empty if none of them is private and may hold
// code.
std::string privateDirectory();

// FATLINK_RUNTIME_DIR, else /dev/shm. Running processes meet there.
std::string runtimeDirectory();

}  // namespace fatlink
