// Finds the declarations whose meaning depends on where they stand.
#pragma once

#include "compile/code/declarations.h"

namespace fatlink {

// A quick look, which is right if it says no.
bool mayReadPosition(std::string_view preprocessed);

// For each declaration, whether it may read its own line or file, as with std::source_location.
// Nothing if any declaration could, without naming what it calls.
std::optional<std::vector<bool>> positionReaders(const Tokens& tokens,
                                                 const std::vector<Declaration>& declarations);

}  // namespace fatlink
