// Arguments that are read from files.
#pragma once

#include "support/text.h"

namespace fatlink {

// Replaces each `@file`, and each bare name that ends in .fatlink-options, with the arguments in
// that file. They are quoted as for GCC, except that a line which is the name of an existing file
// is one argument whatever it holds.
Strings expandResponseFiles(const Strings& words);

}  // namespace fatlink
