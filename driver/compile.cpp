// The steps that compile a library's source: `compile`, `host` and `object`.
#include <llvm/Support/GlobPattern.h>

#include "commands.h"
#include "compile/guards.h"
#include "compile/unit_id.h"
#include "step.h"
#include "support/expected.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink {
namespace {

using Part = CompileRequest::Part;

std::string wrapperKernelsFrom(const Arguments& arguments) {
  std::string pattern = arguments.value("--wrapper-kernels");
  check(llvm::GlobPattern::create(pattern).takeError(), "--wrapper-kernels");
  return pattern;
}

Emit emitFrom(const Arguments& arguments) {
  const std::string kind = arguments.value("--emit");
  if (kind.empty() || kind == "object") return Emit::Object;
  if (kind == "ir") return Emit::Ir;
  if (kind == "asm") return Emit::Assembly;
  fail("--emit takes object, ir or asm, not '{}'", kind);
}

CompileRequest requestFrom(const Arguments& arguments, Part part, const Strings& archs) {
  const std::string source = arguments.onlyInput("source");
  if (!isFile(source)) fail("cannot read {}: there is no such file", source);
  Strings roots = arguments.values("--root");
  for (std::string& root : roots) root = absolutePath(root);
  const Flags flags = arguments.flags().kept();
  // A host half or a whole program has no callee that --max-threads or --lto could affect.
  const bool isLinkedLater = part == Part::Device || arguments.has("--relocatable");
  return {.part = part,
          .source = source,
          .flags = flags,
          .unitId = unitId(source, flags, arguments.value("--library-name"), roots),
          .archs = archs,
          .destination = arguments.required("-o"),
          .emit = emitFrom(arguments),
          .maxThreads = isLinkedLater ? maxThreadsFrom(arguments) : std::nullopt,
          .wrapperKernels = wrapperKernelsFrom(arguments),
          .lto = isLinkedLater && arguments.has("--lto"),
          .precompile = !arguments.has("--no-pch"),
          .relocatable = arguments.has("--relocatable"),
          .compression = compressionFrom(arguments)};
}

template <Part part>
int runCompile(const Arguments& arguments) {
  const ArchList targets = part == Part::Device ? oneArchFrom(arguments) : archsFrom(arguments);
  const Compiler& compiler = targets.vendor->compiler;
  CompileRequest request = requestFrom(arguments, part, targets.archs);
  const Session session = sessionFrom(arguments);
  const char* step = part == Part::Device ? "compile" : part == Part::Host ? "host" : "object";
  produceAndLog(step, arguments, session, [&](const std::string& output) {
    Verdict verdict{.holds = true};
    if (const std::string guard = arguments.value("--guard"); !guard.empty() && !session.dryRun)
      verdict = judgeGuard(compiler.splitter, session, request, compiler.runtimeHeader, guard,
                           arguments.value("--manifest"));
    if (!verdict.holds) writeFile(output, kExcludedObject);
    // The compiler names the side files of its own command after its output.
    const bool writesDestination = part == Part::Object && request.flags.has(Role::SideFile);
    request.output = writesDestination ? request.destination : output;
    const Strings read =
        verdict.holds ? compileUnit(compiler.splitter, session, request) : Strings();
    if (request.output != output) copyFile(request.output, output);
    return read + verdict.dependencies + Strings{executablePath()};
  });
  return 0;
}

}  // namespace

DriverCommand compileCommand() {
  const Options own{
      {"--emit", "KIND", "object (the default), ir (LLVM IR or PTX) or asm"},
      {"--guard", "EXPR", "an #if expression; where it is false, write an empty stub"},
      {"--manifest", "FILE", "the manifest that the guard comes from"}};
  return {"compile",
          "--arch=ARCH [options] [compiler flags] SOURCE -o OBJECT",
          "compile one source's device code for one architecture",
          archOptions() + outputOptions() + codeOptions() + own + depfileOptions() + unitOptions() +
              sessionOptions(),
          OtherFlags::GoToCompiler,
          runCompile<Part::Device>};
}

// It takes codeOptions() so that one set of flags serves both halves of a source.
DriverCommand hostCommand() {
  return {"host",
          "--arch=LIST [options] [compiler flags] SOURCE -o HOST.o",
          "compile one source's host code, once for all architectures",
          archOptions() + outputOptions() + codeOptions() + depfileOptions() + unitOptions() +
              sessionOptions(),
          OtherFlags::GoToCompiler,
          runCompile<Part::Host>};
}

// It is a step of a plan. Elsewhere, `fatlink COMPILER -c` does the same.
DriverCommand objectCommand() {
  const Options own{{"--relocatable", "", "leave the device code to a later link"},
                    {"--emit", "KIND", "object (the default), ir or asm"}};
  return {"object",
          "--arch=LIST [options] [compiler flags] SOURCE -o HOST.o",
          "",
          archOptions() + outputOptions() + codeOptions() + own + compressOptions() +
              depfileOptions() + unitOptions() + sessionOptions(),
          OtherFlags::GoToCompiler,
          runCompile<Part::Object>};
}

}  // namespace fatlink
