// The launcher reads the command line, compiles its GPU sources, links the relocatable device code
// on it, and runs the host link. At any point before the host link it may find something that it
// does not understand or cannot do. The compiler then gets the original command, so the result and
// the diagnostics are never worse than without fatlink.
#include "launcher/launcher.h"

#include <cstdio>
#include <cstdlib>

#include "core/store.h"
#include "launcher/invocation.h"
#include "launcher/link.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

// A compiler that a signal ended has no status of its own.
int exitStatusOf(int status) { return status < 0 ? 1 : status; }

StockJob jobFor(const Strings& arguments, const Flags& flags, const std::string& source,
                const std::string& output) {
  const std::string check = environmentVariable(kVerifying);
  return {arguments, flags, source, output,
          check.empty() ? arguments : readArgumentList(check + "/arguments")};
}

// The messages wait until no source can go to the compiler any more, which would repeat them.
Outcome compileSources(const Invocation& call) {
  if (call.gpuSources.size() > 1 && call.flags.has(Role::Output))
    fail("it names one output for several sources");
  const Session session = launcherSession(*call.vendor, call.compiler, call.flags);
  Outcome all;
  for (const size_t index : call.gpuSources) {
    const std::string output = objectOf(call, index);
    if (output == "-") fail("it writes to standard output");
    const Flags flags = flagsToCompile(call, index);
    const Outcome own = call.vendor->stockCompile(
        session, jobFor(call.gpuSources.size() == 1 ? call.arguments : flags.argv(), flags,
                        call.flags[index].value, output));
    if (own.status != 0 && call.gpuSources.size() > 1) fail("one of its sources has an error");
    all = {own.status, all.output + own.output};
  }
  return all;
}

// Replaces each GPU source of a link with its object, and returns the compiles' messages.
std::string compileForLink(Invocation& call, const TempDir& temp) {
  if (call.flags.has(Role::Depfile) || call.flags.has(Role::SideFile))
    fail("it compiles and links at once, and names other files after the program");
  if (call.flags.has(Role::Language) &&
      call.gpuSources.size() != call.flags.values(Role::Input).size())
    fail("it compiles and links sources of several languages");
  const Session session = launcherSession(*call.vendor, call.compiler, call.flags);
  const FlagTable& table = call.vendor->flagTable();
  Flags linkFlags = call.flags;
  std::string messages;
  for (const size_t index : call.gpuSources) {
    const std::string object = temp.file(format("source{}.o", index));
    Flags flags = flagsToCompile(call, index);
    flags.add(table.parse(call.vendor->flagsToSplitLink().compile + Strings{"-c", "-o", object}));
    const Outcome outcome = call.vendor->stockCompile(
        session, {flags.argv(), flags, call.flags[index].value, object, flags.argv()});
    if (outcome.status != 0) fail("one of its sources has an error");
    messages += outcome.output;
    linkFlags[index].value = linkFlags[index].argv.front() = object;
  }
  call.flags = linkFlags.without({Role::Language});
  call.flags.add(table.parse(call.vendor->flagsToSplitLink().link));
  call.arguments = call.flags.argv();
  return messages;
}

int linkProgram(Invocation call, const Strings& argv) {
  const TempDir temp(/*keep=*/false);
  const bool compiles = !call.gpuSources.empty();
  if (compiles) std::fputs(compileForLink(call, temp).c_str(), stderr);
  try {
    const LinkResult result = linkWithDeviceCode(call, temp.path());
    logLaunch(argv, compiles && result.what != kLinkedDeviceCode ? "compiled" : result.what);
    return result.status;
  } catch (const Error&) {
    if (!compiles) throw;
  }
  logLaunch(argv, "compiled");
  return execute({Strings{call.compiler} + call.arguments}, Output::Inherit).status;
}

}  // namespace

int launch(const Strings& argv) {
  const bool inside = !environmentVariable(kInsideFatlink).empty();
  try {
    if (inside) fail("fatlink is already at work on it");
    const Invocation call = readInvocation(argv);
    setenv(kInsideFatlink, "1", /*replace=*/1);
    if (call.links()) return exitStatusOf(linkProgram(call, argv));
    const Outcome outcome = compileSources(call);
    std::fputs(outcome.output.c_str(), stderr);
    logLaunch(argv, "compiled");
    return exitStatusOf(outcome.status);
  } catch (const Error& reason) {
    stopIfInterrupted();
    logLaunch(argv, format("passed through, since {}", reason.what()));
  }
  flushStore();
  becomeProgram(argv);
}

}  // namespace fatlink
