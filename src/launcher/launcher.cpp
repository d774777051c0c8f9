// The launcher reads the command line, compiles its GPU sources, links the relocatable device code
// on it, and runs the host link. At any point before the host link it may find something that it
// does not understand or cannot do. The compiler then gets the original command, so the result and
// the diagnostics are never worse than without fatlink.
#include "launcher/launcher.h"

#include <llvm/ADT/ScopeExit.h>

#include <cstdio>
#include <cstdlib>
#include <variant>

#include "action/farm.h"
#include "compile/direct.h"
#include "launcher/ccache.h"
#include "launcher/invocation.h"
#include "launcher/link.h"
#include "launcher/links.h"
#include "launcher/pass_through.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

// The messages wait until no source can go to the compiler any more, which would repeat them.
int compileSources(const Session& session, const Invocation& call) {
  const bool several = call.gpuSources.size() > 1;
  if (several && call.flags.has(Role::Output))
    throw Refusal(Reason::CompilerRefuses, "it names one output for several sources");
  const std::string check = environmentVariable(kVerifying);
  Outcome all;
  for (const size_t index : call.gpuSources) {
    CompileRequest request{.source = call.flags[index].value,
                           .flags = flagsToCompile(call, index),
                           .output = objectOf(call, index)};
    if (request.output == "-")
      throw Refusal(Reason::UnusualCommand, "it writes to standard output");
    request.arguments = several ? request.flags.argv() : call.arguments;
    request.identity = check.empty() ? request.arguments : readArgumentList(check + "/arguments");
    all.append(
        compileOrReuse(call.vendor->compiler.splitter, session.about(request.source), request));
    if (all.status != 0 && several)
      throw Refusal(Reason::ToolFailed, "one of its sources has an error");
  }
  std::fputs(all.output.c_str(), stderr);
  return all.status;
}

// Replaces each GPU source of a link with its object, and prints the compiles' messages.
void compileForLink(const Session& session, Invocation& call, const TempDir& temp) {
  if (call.flags.has(Role::Depfile) || call.flags.has(Role::SideFile))
    throw Refusal(Reason::SideFile,
                  "it compiles and links at once, and names other files after the program");
  if (call.flags.has(Role::Language) &&
      call.gpuSources.size() != call.flags.values(Role::Input).size())
    throw Refusal(Reason::UnusualCommand, "it compiles and links sources of several languages");
  const FlagTable& table = call.vendor->compiler.flagTable();
  const StandIn more = call.vendor->linker.standIn.value_or(StandIn());
  Flags linkFlags = call.flags;
  Outcome all;
  for (const size_t index : call.gpuSources) {
    const std::string object = temp.file(format("source{}.o", index));
    Flags flags = flagsToCompile(call, index);
    flags.add(table.parse(more.compileFlags + Strings{"-c", "-o", object}));
    all.append(compileOrReuse(call.vendor->compiler.splitter,
                              session.about(call.flags[index].value),
                              {.source = call.flags[index].value,
                               .flags = flags,
                               .output = object,
                               .arguments = flags.argv(),
                               .identity = flags.argv()}));
    if (all.status != 0) throw Refusal(Reason::ToolFailed, "one of its sources has an error");
    linkFlags[index].value = linkFlags[index].argv.front() = object;
  }
  call.flags = linkFlags.without({Role::Language});
  call.flags.add(table.parse(more.linkFlags));
  call.arguments = call.flags.argv();
  std::fputs(all.output.c_str(), stderr);
}

// If the command has compiled something, a link without device code of its own needs no reason.
int linkProgram(const Session& session, Invocation call) {
  const TempDir temp(/*keep=*/false);
  const bool compiles = !call.gpuSources.empty();
  if (compiles) compileForLink(session, call, temp);
  LinkResult result;
  try {
    result = linkWithDeviceCode(session, call, temp.path());
  } catch (const Error&) {
    if (!compiles) throw;
    return execute({Strings{call.compiler} + call.arguments}, Output::Inherit).status;
  }
  if (result.refusal && !compiles) session.tally().passThrough(*result.refusal);
  if (result.refusal && result.refusal->reason != Reason::NothingToLink)
    session.tally().note(*result.refusal);
  if (!result.refusal) session.tally().note(Tally::Linked);
  return result.status;
}

// Returns the status, or else the command that is to take this process's place.
std::variant<int, Strings> tryToLaunch(const std::shared_ptr<ActionCache>& cache,
                                       const Strings& argv) {
  try {
    if (const std::optional<Refusal> refusal = Session::refusal()) throw Refusal(*refusal);
    if (!environmentVariable(kInsideFatlink).empty())
      throw Refusal(Reason::Nested, "fatlink is already at work on it");
    if (isCcache(argv.front())) return behindCcache(argv);
    const Invocation call = readInvocation(argv);
    setenv(kInsideFatlink, "1", /*replace=*/1);
    const Session session = launcherSession(*call.vendor, call.compiler, call.flags, cache);
    const int status = call.links() ? linkProgram(session, call) : compileSources(session, call);
    if (status != 0) cache->tally().note(Tally::Failed);
    return status < 0 ? 1 : status;  // A compiler that a signal ended has no status of its own.
  } catch (const Error& error) {
    stopIfInterrupted();
    const Refusal refusal = Refusal::of(error);
    cache->tally().passThrough(refusal);
    if (refusal.reason == Reason::Disabled || refusal.reason == Reason::Nested) return argv;
  }
  if (const std::optional<int> status = runAsOneStep(*cache, argv)) return *status;
  return argv;
}

std::variant<int, Strings> launchAndLog(const Strings& argv) {
  const std::shared_ptr<ActionCache> cache = openCache();
  const llvm::scope_exit report([&] {
    if (std::uncaught_exceptions() != 0) cache->tally().note(Tally::Failed);
    if (!wasInterrupted()) cache->finish(argv);
  });
  return tryToLaunch(cache, argv);
}

}  // namespace

int launchBeside(const Strings& argv) {
  if (argv.size() < 2) fail("usage: fatlink --beside CACHE COMPILER ARGS...");
  const Division division = divideWithCache(argv);
  if (division.isFatlinks && !isSwitchedOn(kDisable)) return launch(division.argv);
  if (isFarmSet() && !isSwitchedOn(kDisable))
    if (const std::optional<int> status = runAsOneStep(*openCache(), division.argv)) return *status;
  becomeProgram((division.isFatlinks ? Strings{argv.front()} : Strings()) + division.argv);
}

int launch(Strings argv) {
  argv.front() = realCompiler(argv.front());
  const std::variant<int, Strings> result = launchAndLog(argv);
  if (const int* status = std::get_if<int>(&result)) return *status;
  becomeProgram(std::get<Strings>(result));
}

}  // namespace fatlink
