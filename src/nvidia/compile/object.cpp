// Compiles a source into a host object that holds its device code, as `nvcc -c` or `nvcc -dc` does.
#include <algorithm>

#include "compile/compile.h"
#include "nvidia/archs.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

// nvcc splits the value at commas, removes backslashes and double quotes, and hands each part to a
// shell.
std::string forHostCompiler(const std::string& argument) {
  std::string escaped = "-Xcompiler=";
  for (const char c : spell({{argument}})) {
    if (c == '\\' || c == ',' || c == '"') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

// nvcc's own preprocessor flags would change a value with these characters, and it lacks the rest.
Strings objectFlags(const CompileRequest& request) {
  const ToolFlags sorted = sortFlags(request.flags, request.maxThreads);
  Strings argv = sorted.nvcc;
  for (const std::string& argument : sorted.host.argv()) argv.push_back(forHostCompiler(argument));
  const Strings pairs = sorted.preprocessor + sorted.includes;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    if (contains({"-D", "-U", "-I", "-isystem", "-include"}, pairs[i]) &&
        (pairs[i] == "-include" || pairs[i + 1].find_first_of(",\\\"$`") == std::string::npos))
      append(argv, {pairs[i], pairs[i + 1]});
    else
      argv.push_back(forHostCompiler(pairs[i] + pairs[i + 1]));
  }
  return argv;
}

Strings gencodeFlags(const CompileRequest& request) {
  Strings argv;
  for (const std::string& name : request.archs) {
    const Arch arch = archNamed(name);
    const auto add = [&](std::string_view kind) {
      argv.push_back(format("-gencode=arch=compute_{0},code={1}_{0}", arch.processor, kind));
    };
    if (arch.machineCode) add("sm");
    if (arch.ptx) add("compute");
    if (request.lto) add("lto");
  }
  return argv;
}

// For nvcc on the first architecture alone, to a PTX file or a cubin.
Strings deviceHalfFlags(const CompileRequest& request, const Strings& action) {
  return objectFlags(request) + action +
         Strings{"-arch=sm_" + archNamed(request.archs.front()).processor, "-x", "cu",
                 request.source};
}

// In a whole program, nvcc gives an `extern __device__` variable a definition of its own, with
// warning 20044 whether or not it is used. Relocatable PTX declares only those that are.
bool usesExternalVariable(const Session& session, const CompileRequest& request,
                          const std::string& ptx) {
  session.runTool({nvccCommand(session.toolchain().compiler,
                               deviceHalfFlags(request, {"-rdc=true", "-w", "-ptx", "-o", ptx}))},
                  request.task());
  return std::ranges::any_of(split(readFile(ptx), "\n"), [](const auto& line) {
    return line.starts_with(".extern .global") || line.starts_with(".extern .const");
  });
}

Strings objectArguments(const CompileRequest& request, const std::string& cubin) {
  if (request.emit == Emit::Ir) return deviceHalfFlags(request, {"-ptx", "-o", request.output});
  if (request.emit == Emit::Assembly) return deviceHalfFlags(request, {"-cubin", "-o", cubin});
  Strings argv = objectFlags(request) + gencodeFlags(request);
  if (request.compression == Compression::All) argv.emplace_back("-Xfatbin=-compress-all");
  if (request.compression == Compression::None) argv.emplace_back("-no-compress");
  return argv + Strings{"-x",           "cu", request.relocatable ? "-dc" : "-c",
                        request.source, "-o", request.output};
}

}  // namespace

void disassemble(const Session& session, const std::string& cubin, const CompileRequest& request) {
  const Outcome outcome = session.execute({toolkitPipeline(session).tool("nvdisasm", {cubin})});
  expectSuccess(outcome, "disassemble " + request.source);
  writeFile(request.output, outcome.output);
}

Compiled compileObject(const Session& session, const CompileRequest& request) {
  const TempDir temp(session.keepTemps);
  Strings argv = nvccCommand("", Strings{"-MD", "-MF", temp.file("unit.d"), "-MT", "object"} +
                                     objectArguments(request, temp.file("unit.cubin")));
  argv.erase(argv.begin());
  Compiled compiled = compileAsCommand(splitCompile, session, request, nvccFlagTable(), argv);
  if (compiled.isSkipped) return compiled;
  const auto says = [&](const char* text) {
    return compiled.output.find(text) != std::string::npos;
  };
  if (!request.relocatable && request.emit == Emit::Object)
    compiled.needsOtherFile =
        compiled.status == 0
            ? says("#20044-D") && usesExternalVariable(session, request, temp.file("unit.ptx"))
            : says("Unresolved extern function");
  if (compiled.status != 0 || session.dryRun) return compiled;
  if (request.emit == Emit::Assembly) disassemble(session, temp.file("unit.cubin"), request);
  compiled.dependencies = parseDepfile(readFile(temp.file("unit.d"))) + request.flags.namedFiles();
  return compiled;
}

}  // namespace fatlink::nvidia
