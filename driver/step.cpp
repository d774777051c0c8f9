#include "step.h"

#include <llvm/ADT/ScopeExit.h>

#include <unordered_set>

#include "plan/timings.h"
#include "store/store.h"
#include "support/argv.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

std::string depfilePath(const Arguments& arguments) {
  if (arguments.has("-MF")) return arguments.value("-MF");
  if (!arguments.has("-MD") && !arguments.has("-MMD")) return "";
  const std::string output = arguments.value("-o");
  return output.substr(0, output.size() - extensionOf(output).size()) + ".d";
}

void writeDepfile(const Arguments& arguments, Strings dependencies) {
  const std::string path = depfilePath(arguments);
  if (path.empty()) return;
  Strings targets = arguments.values("-MT");
  for (const std::string& target : arguments.values("-MQ"))
    targets.push_back(escapeForMake(target));
  if (targets.empty()) targets.push_back(escapeForMake(arguments.value("-o")));
  std::unordered_set<std::string> seen;
  std::erase_if(dependencies, [&](const std::string& file) { return !seen.insert(file).second; });
  updateFile(path, formatDepfile(join(targets, " "), dependencies, arguments.has("-MP")));
}

Strings typedArchs(const Arguments& arguments) {
  Strings typed = arguments.values("--arch") + arguments.values("--offload-arch");
  if (typed.empty()) fail("--arch is required");
  return typed;
}

}  // namespace

Options sessionOptions() {
  return {{"--compiler", "PATH", "the compiler; default HIPCXX or CUDACXX, else the usual places"},
          {"--dry-run", "", "print the commands and run none"},
          {"-v", "", "print each command as it runs"},
          {"--keep-temps", "", "keep temporary files, and say where"},
          {"--color", "", ""},
          {"--toolchain", "ID", ""}};
}

Options outputOptions() {
  return {{"-o", "FILE", "the output"},
          {"--keep-unchanged", "", "leave the output's time alone if its bytes are the same"},
          {"--work-dir", "DIR", "turns on precompiled headers and cut-offs, and keeps timings"}};
}

Options archOptions() {
  return {{"--arch", "ARCH", "gfx942, gfx90a:xnack+, sm_90, 9.0, native and so on"},
          {"--offload-arch", "ARCH", ""}};
}

Options codeOptions() {
  return {
      {"--max-threads", "N", "the largest block that calls a device function; default 1024"},
      {"--lto", "", "optimise across files at link time"},
      {"--wrapper-kernels", "GLOB", "use the launch bounds of these kernels, and drop them (AMD)"}};
}

Options compressOptions() {
  return {{"--compress", "", "compress the device code"},
          {"--no-compress", "", "do not compress it, even where the compiler would"}};
}

Compression compressionFrom(const Arguments& arguments) {
  const bool all = arguments.has("--compress");
  const bool none = arguments.has("--no-compress");
  if (all && none) fail("--compress and --no-compress exclude each other");
  return all ? Compression::All : none ? Compression::None : Compression::Default;
}

Options unitOptions() {
  return {
      {"--launcher", "WORD", "put before the compiler, such as ccache; repeat for more arguments"},
      {"--no-pch", "", "use no precompiled header"},
      {"--library-name", "NAME", "keeps apart two libraries that compile one source alike"},
      {"--root", "DIR", "a directory whose location must not affect the output; may repeat"}};
}

Options copyOptions() {
  return {{"--allow-copies", "PATTERN",
           "device variables that other libraries may have too; may repeat"}};
}

Options depfileOptions() {
  return {{"-MD", "", "write a depfile; -MMD, -MF, -MT, -MQ and -MP work as in a compiler"},
          {"-MMD", "", ""},
          {"-MP", "", ""},
          {"-MF", "FILE", ""},
          {"-MT", "TARGET", ""},
          {"-MQ", "TARGET", ""}};
}

Session sessionFrom(const Arguments& arguments, const Vendor* vendor, std::string workDir) {
  if (vendor == nullptr) vendor = &vendorOfArchs(typedArchs(arguments));
  if (workDir.empty()) workDir = arguments.value("--work-dir");
  Session session =
      sessionFor(*vendor, arguments.value("--compiler"), arguments.flags(), openCache(workDir));
  session.resolution =
      std::async(std::launch::deferred,
                 [own = session.resolution, cache = session.cache,
                  id = arguments.flags().native().empty() ? arguments.value("--toolchain") : ""] {
                   const std::optional<Toolchain> handed = Session::loadToolchain(*cache, id);
                   return handed ? *handed : own.get();
                 });
  session.workDir = workDir;
  session.label.subject = arguments.value("-o");
  session.dryRun = arguments.has("--dry-run");
  session.verbose = arguments.has("-v");
  session.keepTemps = arguments.has("--keep-temps");
  session.color |= arguments.has("--color");
  session.executor =
      makeExecutor({arguments.values("--launcher"), session.verbose, session.keepTemps});
  return session;
}

ArchList archsFrom(const Arguments& arguments) {
  return parseArchList(typedArchs(arguments), arguments.value("--compiler"), arguments.flags());
}

ArchList oneArchFrom(const Arguments& arguments) {
  ArchList list = archsFrom(arguments);
  if (list.archs.size() > 1)
    fail("this step takes one architecture, not {}\n  'fatlink build' takes several",
         join(list.archs, ", "));
  return list;
}

std::optional<unsigned> maxThreadsFrom(const Arguments& arguments) {
  return arguments.number("--max-threads", 1, 1024);
}

bool wantsDepfile(const Arguments& arguments) { return !depfilePath(arguments).empty(); }

void refuseToOverwrite(const Strings& inputs, const std::string& output) {
  if (!isFile(output)) return;
  const std::string real = realPath(output);
  for (const std::string& input : inputs)
    if (isFile(input) && realPath(input) == real) fail("{} is both input and output", input);
}

void produce(const Arguments& arguments, const std::function<Strings(const std::string&)>& make) {
  const std::string destination = arguments.required("-o");
  refuseToOverwrite(arguments.inputs(), destination);
  if (arguments.has("--dry-run")) {
    make(destination);
    return;
  }
  OutputFile output(destination);
  try {
    writeDepfile(arguments, make(output.path()));
  } catch (const Error& error) {
    throw Error(replaceAll(error.what(), output.path(), destination));
  }
  if (arguments.has("--keep-unchanged"))
    output.commitIfChanged();
  else
    output.commit();
}

void produceAndLog(std::string_view step, const Arguments& arguments, const Session& session,
                   const std::function<Strings(const std::string&)>& make) {
  const llvm::scope_exit report([&] {
    if (std::uncaught_exceptions() != 0) session.tally().note(Tally::Failed);
    if (session.dryRun || wasInterrupted()) return;
    const Strings source = arguments.inputs().size() == 1 ? arguments.inputs() : Strings();
    session.cache->finish(Strings{"fatlink", std::string(step)} +
                          arguments.forward({{"--arch", "ARCH"}}) + source +
                          Strings{"-o", arguments.value("-o")});
  });
  produce(arguments, make);
}

void recordStep(std::string_view step, const Arguments& arguments, int64_t startMicroseconds) {
  const std::string workDir = arguments.value("--work-dir");
  if (workDir.empty() || !arguments.has("-o") || arguments.has("--dry-run")) return;
  if (!environmentVariable(kVerifying).empty()) return;
  if (step == "report") return;  // It only reads the work directory.
  const bool compiles = step == "compile" || step == "host" || step == "object";
  recordTiming(workDir,
               {.step = std::string(step),
                .arch = arguments.value(arguments.has("--arch") ? "--arch" : "--offload-arch"),
                .source = compiles ? absolutePath(arguments.inputs().front()) : "",
                .output = absolutePath(arguments.value("-o")),
                .startMicroseconds = startMicroseconds});
}

}  // namespace fatlink
