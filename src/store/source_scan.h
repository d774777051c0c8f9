// Finds in a source's text what no compiler puts into a depfile: the places where the preprocessor
// looks for a file and may find none, and the files that the assembler reads.
//
// The scan does not preprocess, so it also finds what a condition leaves out. That costs at most a
// needless compile.
#pragma once

#include "support/text.h"

namespace fatlink {

// Whether the C++ text may hold .include or .incbin for the assembler.
bool mayIncludeInAssembly(std::string_view text);

struct Lookups {
  Strings paths;  // Beside the file that asks.
  Strings names;  // Anywhere on the include path.
  // The directories of the files that ask for a name which could not be made out.
  Strings askersOfAnyName;
  bool includesInAssembly = false;
};

// `files` are all that one compile has read, and `macros` the values of its -D flags.
Lookups lookupsOf(const Strings& files, const Strings& macros);

}  // namespace fatlink
