#include "step.h"

#include <unordered_set>

#include "build/timings.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "unit_id.h"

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

}  // namespace

Options sessionOptions() {
  return {{"--compiler", "PATH", "the compiler; default HIPCXX or CUDACXX, else the usual places"},
          {"--dry-run", "", "print the commands and run none"},
          {"-v", "", "print each command as it runs"},
          {"--keep-temps", "", "keep temporary files, and say where"},
          {"--color", "", ""}};
}

Options outputOptions() {
  return {{"-o", "FILE", "the output"},
          {"--keep-unchanged", "", "leave the output's time alone if its bytes are the same"},
          {"--work-dir", "DIR", "where a library's steps share precompiled headers and timings"}};
}

Options archOptions() {
  return {{"--arch", "ARCH", "gfx942, gfx90a:xnack+, sm_90, 9.0, native and so on"},
          {"--offload-arch", "ARCH", ""}};
}

Options codeOptions() {
  return {
      {"--max-threads", "N", "the largest block that calls a device function; default 1024"},
      {"--lto", "", "optimise across files at link time (NVIDIA)"},
      {"--wrapper-kernels", "GLOB", "use the launch bounds of these kernels, and drop them (AMD)"}};
}

Options unitOptions() {
  return {{"--launcher", "WORD", "put before the compiler, such as ccache; repeat for more words"},
          {"--no-pch", "", "use no precompiled header"},
          {"--library-name", "NAME", "keeps apart two libraries that compile one source alike"},
          {"--root", "DIR", "a folder whose location must not affect the output; may repeat"}};
}

Options depfileOptions() {
  return {{"-MD", "", "write a depfile; -MMD, -MF, -MT, -MQ and -MP work as in a compiler"},
          {"-MMD", "", ""},
          {"-MP", "", ""},
          {"-MF", "FILE", ""},
          {"-MT", "TARGET", ""},
          {"-MQ", "TARGET", ""},
          {"-c", "", ""},
          {"-x", "LANGUAGE", ""},
          {"--offload-device-only", "", ""}};
}

Session sessionFrom(const Arguments& arguments) {
  return {.compiler = arguments.value("--compiler"),
          .launcher = arguments.values("--launcher"),
          .workDir = arguments.value("--work-dir"),
          .dryRun = arguments.has("--dry-run"),
          .verbose = arguments.has("-v"),
          .keepTemps = arguments.has("--keep-temps"),
          .color = arguments.has("--color")};
}

ArchList archsFrom(const Arguments& arguments) {
  Strings typed = arguments.values("--arch");
  append(typed, arguments.values("--offload-arch"));
  if (typed.empty()) fail("--arch is required");
  return parseArchList(typed);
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

Unit unitFrom(const Arguments& arguments) {
  const std::string source = arguments.onlyInput("source");
  if (!isFile(source)) fail("cannot read {}: there is no such file", source);
  Strings roots = arguments.values("--root");
  for (std::string& root : roots) root = absolutePath(root);
  const Strings& flags = arguments.compilerFlags();
  return {source, flags, unitId(source, flags, arguments.value("--library-name"), roots)};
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
  writeDepfile(arguments, make(output.path()));
  if (arguments.has("--keep-unchanged"))
    output.commitIfChanged();
  else
    output.commit();
}

void recordStep(std::string_view step, const Arguments& arguments, int64_t startMicroseconds) {
  const std::string workDir = arguments.value("--work-dir");
  if (workDir.empty() || !arguments.has("-o") || arguments.has("--dry-run")) return;
  if (step == "report") return;  // It only reads the work folder.
  const bool compiles = step == "compile" || step == "host";
  recordTiming(workDir,
               {.step = std::string(step),
                .arch = arguments.value(arguments.has("--arch") ? "--arch" : "--offload-arch"),
                .source = compiles ? absolutePath(arguments.inputs().front()) : "",
                .output = absolutePath(arguments.value("-o")),
                .startMicroseconds = startMicroseconds});
}

}  // namespace fatlink
