#include "core/object_compile.h"

#include <cstdio>

#include "support/error.h"
#include "support/interrupt.h"

namespace fatlink {

Outcome runCompiler(const Session& session, const Strings& arguments) {
  Outcome outcome = session.attempt(
      {session.launcher + Strings{session.toolchain().compiler} + arguments}, Output::Capture);
  std::fputs(outcome.output.c_str(), stderr);
  return outcome;
}

Outcome runStockCompile(const Vendor& vendor, const Session& session, const StockJob& job) {
  if (session.dryRun || !session.launcher.empty()) return runCompiler(session, job.arguments);
  try {
    Outcome outcome = vendor.stockCompile(session, job);
    std::fputs(outcome.output.c_str(), stderr);
    return outcome;
  } catch (const Error& reason) {
    stopIfInterrupted();
    if (session.verbose) warn("leaving {} to the compiler: {}", job.source, reason.what());
    return runCompiler(session, job.arguments);
  }
}

void expectObject(const ObjectJob& job, bool succeeded, bool needsOtherFile) {
  if (needsOtherFile && !job.relocatable)
    fail(
        "{} is stand-alone, but needs the device symbol named above from another file\n"
        "  define it in a header, or compile the source as relocatable code: move it from "
        "STANDALONE_SOURCES to SOURCES,\n  drop its --standalone-source, or drop standalone=True "
        "from its spec",
        job.unit.source);
  if (!succeeded) fail("cannot compile {} for {}", job.unit.source, join(job.archs, ", "));
}

}  // namespace fatlink
