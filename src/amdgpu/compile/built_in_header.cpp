#include "amdgpu/compile/built_in_header.h"

#include "amdgpu/compile/cc1_flags.h"
#include "support/argv.h"

namespace fatlink::amdgpu {
namespace {

constexpr size_t kQuietCompilesNeeded = 3;

// The same command for an empty source. Nothing if it may not have the header.
Strings sharedCommandOf(const Strings& frontEnd) {
  if (valuesOf(frontEnd, "-include") != Strings{"__clang_hip_runtime_wrapper.h"} ||
      isSwitchedOn("FATLINK_NO_PCH"))
    return {};
  Strings argv{frontEnd.front()};
  for (const Cc1Flag& flag : cc1FlagsOf(frontEnd)) {
    if (flag.refusesPrecompiledHeader()) return {};
    if (flag.scope != Cc1Scope::Source) append(argv, flag.argv);
  }
  setValue(argv, "-main-file-name", "null");
  return argv + Strings{"-cuid=preamble", "/dev/null"};
}

}  // namespace

BuiltInHeader::BuiltInHeader(const Session& session, const CompileRequest& request,
                             const Strings& frontEnd)
    : session_(session),
      request_{absolutePath(request.source), request.flags, sharedCommandOf(frontEnd)} {
  if (contains(frontEnd, "-fcuda-is-device")) request_.deviceCommand = request_.command;
}

Strings BuiltInHeader::subject() const {
  return Strings{session_.toolchain().fingerprint, absolutePath(".")} + request_.command;
}

size_t BuiltInHeader::quietCompiles() const {
  return session_.cache->hint(Hint::QuietCompiles, subject()).value_or(Strings()).size();
}

PrecompiledHeader BuiltInHeader::find() const {
  if (request_.command.empty() || quietCompiles() < kQuietCompilesNeeded ||
      session_.cache->hint(Hint::SourcePrints, subject() + Strings{request_.source}) ==
          Strings{"yes"})
    return {};
  return precompileBuiltInHeaders(session_, request_);
}

// A source that is known to print costs the others nothing, since it never tries the header.
void BuiltInHeader::note(const Outcome& outcome) const {
  if (request_.command.empty()) return;
  ActionCache& cache = *session_.cache;
  const Strings source = subject() + Strings{request_.source};
  const bool printed = cache.hint(Hint::SourcePrints, source) == Strings{"yes"};
  const bool prints = outcome.status != 0 || !outcome.output.empty();
  if (prints != printed) cache.setHint(Hint::SourcePrints, source, {prints ? "yes" : "no"});
  if (prints && !printed) cache.setHint(Hint::QuietCompiles, subject(), {});
  if (const size_t quiet = quietCompiles(); !prints && quiet < kQuietCompilesNeeded)
    cache.setHint(Hint::QuietCompiles, subject(), Strings(quiet + 1));
}

}  // namespace fatlink::amdgpu
