#include "compile/compile.h"

#include "compile/direct.h"
#include "support/interrupt.h"

namespace fatlink {

std::string CompileRequest::task() const {
  return part == Part::Host ? "compile the host code of " + source
                            : format("compile {} for {}", source, join(archs, ", "));
}

Strings compileUnit(const Splitter& splitter, const Session& session,
                    const CompileRequest& request) {
  if (request.emit != Emit::Object && request.emit != Emit::Preprocessed)
    session.tally().note(Refusal(Reason::OtherAction, "it writes a listing"));
  const bool isForOneArch = request.part == CompileRequest::Part::Device;
  const Compiled compiled = compileOrReuse(
      splitter, session.about(request.source, isForOneArch ? request.archs.front() : ""), request);
  if (!compiled.needsOtherFile) expectSuccess(compiled, request.task());
  std::fputs(compiled.output.c_str(), stderr);
  if (compiled.needsOtherFile)
    fail(
        "{} is stand-alone, but needs the device symbol named above from another file\n"
        "  define it in a header, or compile the source as relocatable code: move it from "
        "STANDALONE_SOURCES to SOURCES,\n  drop its --standalone-source, or drop standalone=True "
        "from its spec",
        request.source);
  return Strings{request.source} + compiled.dependencies + session.toolchain().dependencies;
}

Compiled compileAsCommand(Split split, const Session& session, CompileRequest request,
                          const FlagTable& table, const Strings& arguments) {
  request.part = CompileRequest::Part::Command;
  request.flags = table.parse(arguments);
  request.arguments = request.identity = arguments;
  try {
    if (const std::optional<Refusal> refusal = Session::refusal()) throw Refusal(*refusal);
    if (session.executor->sends() != Executor::Sends::Nothing)
      throw Refusal(Reason::OtherLauncher, "its launcher is given a stand-alone source whole");
    if (!session.dryRun && request.emit == Emit::Object) return split(session, request);
  } catch (const Error& reason) {
    stopIfInterrupted();
    session.tally().passThrough(Refusal::of(reason));
    if (session.verbose) warn("leaving {} to the compiler: {}", request.source, reason.what());
  }
  return {session.execute(
      {.command = {Strings{session.toolchain().compiler} + arguments}, .isHeavy = true})};
}

}  // namespace fatlink
