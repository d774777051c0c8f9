// What both vendors' compileObject() have in common.
#pragma once

#include "core/vendor.h"

namespace fatlink {

// These two return the messages, and print them too.
Outcome runCompiler(const Session& session, const Strings& arguments);
// Runs the vendor's stockCompile(), or else the compiler.
Outcome runStockCompile(const Vendor& vendor, const Session& session, const StockJob& job);

// Throws unless the compile succeeded. `needsOtherFile` says that the cause is an undefined symbol.
void expectObject(const ObjectJob& job, bool succeeded, bool needsOtherFile);

}  // namespace fatlink
