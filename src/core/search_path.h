// Where the preprocessor of one command looks for files.
#pragma once

#include "support/text.h"

namespace fatlink {

struct SearchPath {
  Strings directories;
  Strings forcedIncludes;
  Strings macros;  // The values of the -D flags, which may name files too.
  bool isKnown = true;

  // Takes the arguments of clang -cc1 or of a driver. They must have passed core/pure_jobs.h, which
  // leaves only a few further ways to name a file.
  void add(const Strings& argv);
};

}  // namespace fatlink
