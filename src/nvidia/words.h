// Taking apart and editing the command lines of NVIDIA's tools.
#pragma once

#include <string>
#include <string_view>

#include "support/text.h"

namespace fatlink::nvidia {

// Splits at the separators that are neither between double quotes nor after a backslash.
Strings splitWords(std::string_view text, std::string_view separators);

std::string replaceAll(std::string_view text, std::string_view from, std::string_view to);

// Puts `replacement` in the place of each word that is `word`.
void replaceWord(Strings& words, std::string_view word, const Strings& replacement);

// Replaces the word that follows each `flag`.
void setValue(Strings& words, std::string_view flag, const std::string& value);

// What follows the prefix in each word that starts with it.
Strings valuesAfter(const Strings& words, std::string_view prefix);

}  // namespace fatlink::nvidia
