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

  Strings included;            // The names after each #include.
  Strings askersOfMacroNames;  // The directories of the files that have a macro there.
  bool embeds = false;         // With #embed.
  bool readsClock = false;     // With __DATE__ or its like.
};

// `files` are all that one compile has read, and `macros` the values of its -D flags.
Lookups lookupsOf(const Strings& files, const Strings& macros);

// Those of the `suspects`, which are among the files, whose own path the code may take as a value.
// That is so if they name __FILE__ or its like, or a macro that any definition leads there.
Strings filesThatMayReadTheirPath(const Strings& files, const Strings& macros,
                                  const Strings& suspects);

}  // namespace fatlink
