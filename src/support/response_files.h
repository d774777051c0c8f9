// Arguments that are read from files.
#pragma once

#include "support/text.h"

namespace fatlink {

// Splits at white space, with quotes and backslashes as in GCC's response files.
Strings splitArguments(std::string_view text);

// Replaces each `@file`, and each bare name that ends in .fatlink-options, with the arguments in
// that file. A line that is the name of an existing file is one argument, whatever it holds.
Strings expandResponseFiles(const Strings& argv);

// The same for nvcc's options files, which each of `flags` names between commas, and which quote in
// another way. Adds the files that it reads to `filesRead`.
Strings expandOptionsFiles(const Strings& argv, const Strings& flags, Strings& filesRead);

}  // namespace fatlink
