// `fatlink verify -p`: the GPU commands of a compilation database.
#pragma once

#include <optional>
#include <string>

namespace fatlink {

// Prints each finding as it comes, and a summary. Returns false if a command gave another result
// through fatlink, or could not be checked. `directory` may also be the file itself.
bool verifyDatabase(const std::string& directory, std::optional<unsigned> sample,
                    std::optional<unsigned> jobs);

}  // namespace fatlink
