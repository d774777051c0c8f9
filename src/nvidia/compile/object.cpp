// Compiles a source into a host object that holds its device code, as `nvcc -c` or `nvcc -dc` does.
#include <algorithm>

#include "core/object_compile.h"
#include "nvidia/archs.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/argv.h"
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
Strings objectFlags(const ObjectJob& job) {
  const ToolFlags sorted = sortFlags(job.unit.flags, job.maxThreads);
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

Strings gencodeFlags(const ObjectJob& job) {
  Strings argv;
  for (const std::string& name : job.archs) {
    const Arch arch = archNamed(name);
    const auto add = [&](std::string_view kind) {
      argv.push_back(format("-gencode=arch=compute_{0},code={1}_{0}", arch.processor, kind));
    };
    if (arch.machineCode) add("sm");
    if (arch.ptx) add("compute");
    if (job.lto) add("lto");
  }
  return argv;
}

// Runs nvcc on the first architecture alone, to a PTX file or a cubin.
void compileDeviceHalf(const Session& session, const ObjectJob& job, const Strings& action) {
  const Strings own{"-arch=sm_" + archNamed(job.archs.front()).processor, "-x", "cu",
                    job.unit.source};
  session.run({nvccCommand(session.toolchain().compiler, objectFlags(job) + action + own)},
              "compile " + job.unit.source);
}

void writeListing(const Session& session, const ObjectJob& job, const Strings& depfileFlags,
                  const TempDir& temp) {
  if (job.emit == Emit::Ir)
    return compileDeviceHalf(session, job, depfileFlags + Strings{"-ptx", "-o", job.output});
  const std::string cubin = temp.file("unit.cubin");
  compileDeviceHalf(session, job, depfileFlags + Strings{"-cubin", "-o", cubin});
  const Command command = toolkitPipeline(session.toolchain()).tool("nvdisasm", {cubin});
  const Outcome outcome = session.attempt(command, Output::Capture);
  Session::expectSuccess(command, outcome, "disassemble " + job.unit.source);
  if (!session.dryRun) writeFile(job.output, outcome.output);
}

// In a whole program, nvcc gives an `extern __device__` variable a definition of its own, with
// warning 20044 whether or not it is used. Relocatable PTX declares only those that are.
bool usesExternalVariable(const Session& session, const ObjectJob& job, const TempDir& temp) {
  compileDeviceHalf(session, job, {"-rdc=true", "-w", "-ptx", "-o", temp.file("unit.ptx")});
  return std::ranges::any_of(split(readFile(temp.file("unit.ptx")), "\n"), [](const auto& line) {
    return line.starts_with(".extern .global") || line.starts_with(".extern .const");
  });
}

void writeHostObject(const Session& session, const ObjectJob& job, const Strings& depfileFlags,
                     const TempDir& temp) {
  Strings argv = objectFlags(job) + gencodeFlags(job) + depfileFlags;
  if (job.compress) argv.emplace_back("-Xfatbin=-compress-all");
  append(argv, {"-x", "cu", job.relocatable ? "-dc" : "-c", job.unit.source, "-o", job.output});
  argv = nvccCommand("", argv);
  argv.erase(argv.begin());
  const Outcome outcome = runStockCompile(
      vendor(), session,
      {argv, nvccFlagTable().parse(argv), job.unit.source, job.output, argv, job.unit.id});
  const auto says = [&](const char* text) {
    return outcome.output.find(text) != std::string::npos;
  };
  expectObject(job, outcome.status == 0,
               outcome.status == 0 ? says("#20044-D") && usesExternalVariable(session, job, temp)
                                   : says("Unresolved extern function"));
}

}  // namespace

Strings compileObject(const Session& session, const ObjectJob& job) {
  const TempDir temp(session.keepTemps);
  const Strings depfileFlags{"-MD", "-MF", temp.file("unit.d"), "-MT", "object"};
  (job.emit == Emit::Object ? writeHostObject : writeListing)(session, job, depfileFlags, temp);
  if (session.dryRun) return {};
  return parseDepfile(readFile(temp.file("unit.d"))) + job.unit.flags.namedFiles() +
         session.toolchain().dependencies;
}

}  // namespace fatlink::nvidia
