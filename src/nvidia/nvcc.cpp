#include "nvidia/nvcc.h"

#include <algorithm>
#include <cstdio>

#include "nvidia/known_flags.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/response_files.h"

namespace fatlink::nvidia {
namespace {

constexpr std::string_view kDryRunLine = "#$ ";
const Strings kToolkitFlags{"-dlink", "-rdc=true"};

std::string variableOf(const Pipeline& pipeline, const std::string& name) {
  const Strings values = valuesAfter(pipeline.variables, name + "=");
  return values.empty() ? "" : values.back();
}

// nvcc exports every variable of its profile. A site may add some that the tools read.
bool isNvccsOwn(const std::string& name) {
  return name.starts_with('_') || name.ends_with("_FLAGS") || name.ends_with("INCLUDES") ||
         contains(
             {"TOP", "PATH", "CICC_PATH", "LIBRARIES", "LD_LIBRARY_PATH", "NVVMIR_LIBRARY_DIR"},
             name);
}

Command commandOf(const Pipeline& pipeline, Strings argv) {
  const std::string name =
      replaceAll(argv.front(), "$CICC_PATH", variableOf(pipeline, "CICC_PATH"));
  const std::optional<std::string> path =
      findProgram(name, split(variableOf(pipeline, "PATH"), ":"));
  if (!path) fail("cannot find {}, which {} needs", name, pipeline.nvcc);
  argv.front() = *path;
  Command command{std::move(argv)};
  if (const std::string tool = fileName(name); tool == "cicc" || tool == "nvlink")
    for (const std::string variable : {"LD_LIBRARY_PATH", "NVVMIR_LIBRARY_DIR"})
      command.environment.push_back(format("{}={}", variable, variableOf(pipeline, variable)));
  for (const std::string& variable : pipeline.variables)
    if (!isNvccsOwn(variable.substr(0, variable.find('='))))
      command.environment.push_back(variable);
  return command;
}

// The answer repeats the two search paths, so they belong to the question.
Command dryRunCommand(Strings argv) {
  Command command{std::move(argv)};
  append(command.argv,
         {"--dryrun", "--keep", format("--keep-dir={}", kPipelineDirectory),
          format("-Xcompiler={}", kPipelineHostFlags), "-x", "cu", std::string(kPipelineSource)});
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"})
    command.environment.push_back(format("{}={}", name, environmentVariable(name)));
  return command;
}

// Returns what nvcc said besides its commands.
Strings expectAnswer(const std::string& nvcc, const Outcome& outcome, const std::string& task) {
  Strings remarks = split(outcome.output, "\n");
  std::erase_if(remarks, [](const std::string& line) { return line.starts_with(kDryRunLine); });
  if (outcome.status != 0) fail("cannot {}: {} refused\n  {}", task, nvcc, join(remarks, "\n  "));
  return remarks;
}

std::string findNvcc(const std::string& given) {
  const std::string named = given.empty() ? environmentVariable("CUDACXX") : given;
  if (!named.empty()) {
    if (std::optional<std::string> path = findProgram(named)) return *path;
    fail("cannot find the compiler {}, named by {}", named,
         given.empty() ? "CUDACXX" : "--compiler");
  }
  Strings directories;
  for (const char* root : {"CUDAToolkit_ROOT", "CUDA_PATH"})
    if (const std::string directory = environmentVariable(root); !directory.empty())
      directories.push_back(directory + "/bin");
  append(directories, split(environmentVariable("PATH"), ":"));
  directories.emplace_back("/usr/local/cuda/bin");
  if (std::optional<std::string> path = findProgram("nvcc", directories)) return *path;
  fail("cannot find nvcc\n  put it on the PATH, set CUDACXX or pass --compiler");
}

// With -v, GCC and clang print the command of the compiler proper and the include path, each on
// lines that start with a space. That shows the real compiler behind a wrapper.
void addHostCompiler(Toolchain& toolchain, const Flags& hostFlags, Strings& transcript) {
  Command probe{{toolchain.hostCompiler, "-v", "-c", "-E", "-x", "c++", "/dev/null"}};
  append(probe.argv, hostFlags.only({Role::Toolchain}).argv() + hostFlags.native().argv());
  for (const std::string& line :
       split(execute(toolchain.asTool(probe), Output::Capture).output, "\n")) {
    const Strings argv = splitArguments(line);
    if (!line.starts_with(' ') || argv.empty()) continue;
    (isFile(argv.front()) ? toolchain.dependencies : toolchain.includePath).push_back(argv.front());
    transcript.push_back(replaceAll(line, "-dir=" + absolutePath("."), ""));
  }
  for (const char* tool : {"as", "ld"})
    if (const std::optional<std::string> path = findProgram(tool))
      toolchain.dependencies.push_back(*path);
}

}  // namespace

Command Pipeline::step(std::string_view toolOrArgument) const {
  for (const Command& each : steps)
    if (fileName(each.argv.front()) == toolOrArgument || contains(each.argv, toolOrArgument))
      return each;
  fail("{} plans no {} step with these flags", nvcc, toolOrArgument);
}

Command Pipeline::tool(const std::string& name, const Strings& arguments) const {
  Strings argv{name};
  append(argv, arguments);
  return commandOf(*this, argv);
}

std::string_view withoutRedirections(std::string_view line) {
  return line.ends_with("_stderr") ? line.substr(0, line.rfind(" > ")) : line;
}

Pipeline parsePipeline(const std::string& nvcc, const std::string& text, std::string_view scratch) {
  Pipeline pipeline{nvcc};
  for (const std::string& line : valuesAfter(trimmedLines(text), kDryRunLine)) {
    if (line.find('=') < line.find(' '))
      pipeline.variables.push_back(line);
    else if (const Strings argv = splitArguments(withoutRedirections(line));
             !argv.empty() && argv.front() != "rm" && argv.front() != "--")
      pipeline.steps.push_back(commandOf(pipeline, argv));
  }
  if (pipeline.steps.empty()) fail("{} is not nvcc: it lists no commands for --dryrun", nvcc);
  for (Command& step : pipeline.steps)
    for (std::string& argument : step.argv)
      argument = replaceAll(argument, kPipelineDirectory, scratch);
  return pipeline;
}

Answer askNvcc(Command command) {
  const TempDir temp(/*keep=*/false);
  command.environment.push_back("TMPDIR=" + temp.path());
  Answer answer = askDriver(command, kDryRunLine);
  if (answer.output.find("_stderr\n") == std::string::npos) return answer;
  // With --threads the steps come in any order. A second answer has them in the usual one, and a
  // warning of the repeated flag that is not the user's.
  command.environment.push_back(
      format("NVCC_APPEND_FLAGS={} -t1", environmentVariable("NVCC_APPEND_FLAGS")));
  Strings lines = split(answer.output, "\n");
  std::erase_if(lines, [](const std::string& line) { return line.starts_with(kDryRunLine); });
  for (const std::string& step :
       valuesAfter(split(execute(command, Output::Capture).output, "\n"), kDryRunLine))
    lines.push_back(format("{}{}", kDryRunLine, step));
  answer.output = join(lines, "\n") + "\n";
  return answer;
}

bool nvccHasFlag(const Session& session, std::string_view flag) {
  const std::string help = session.ask({{session.toolchain().compiler, "--help"}}).output;
  return help.find(format("\n{} ", flag)) != std::string::npos;
}

Toolchain resolveToolchain(const std::string& compiler, const Flags& flags, Commands commands) {
  Toolchain toolchain{.compiler = findNvcc(compiler)};
  const Strings arguments = flags.without({Role::Host, Role::HostList}).argv() + kToolkitFlags;
  const Answer outcome =
      askNvcc(dryRunCommand(commands == Commands::Own ? nvccCommand(toolchain.compiler, arguments)
                                                      : Strings{toolchain.compiler} + arguments));
  toolchain.environment = outcome.environment;
  expectAnswer(toolchain.compiler, outcome, "find the CUDA toolkit");
  const Pipeline pipeline = parsePipeline(toolchain.compiler, outcome.output);
  const Strings preprocess = pipeline.step("-E").argv;
  const Flags preprocessFlags = clangFlagTable().parse(preprocess);

  toolchain.toolDirectory = variableOf(pipeline, "_HERE_");
  toolchain.hostCompiler = preprocess.front();
  toolchain.version = format("{}.{}", join(valuesAfter(preprocess, "-D__CUDACC_VER_MAJOR__="), ""),
                             join(valuesAfter(preprocess, "-D__CUDACC_VER_MINOR__="), ""));
  toolchain.ownFiles = {pipeline.step("cicc").argv.front(),
                        variableOf(pipeline, "NVVMIR_LIBRARY_DIR") + "/libdevice.10.bc"};
  for (const Flag& flag :
       preprocessFlags.only({Role::IncludeDirectory, Role::SystemIncludeDirectory}))
    toolchain.includePath.push_back(flag.value);
  toolchain.libraryPath = valuesAfter(pipeline.step("nvlink").argv, "-L");
  append(toolchain.libraryPath, split(toolchain.variable("LIBRARY_PATH"), ":"));

  // nvcc cuts its own arguments in two at an "=", as it reads them.
  Strings transcript{sourceDigest("nvidia"), join(outcome.arguments, "=")};
  toolchain.dependencies = {toolchain.compiler};
  for (const Command& step : pipeline.steps) {
    append(transcript, step.argv);
    if (!contains(toolchain.dependencies, step.argv.front()))
      toolchain.dependencies.push_back(step.argv.front());
  }
  // These may hold flags whose effect a device link does not show.
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "PTXAS_FLAGS", "OCG_FLAGS",
                           "CUDAFE_FLAGS", "NVVM_FLAGS"})
    transcript.push_back(toolchain.variable(name));
  for (const std::string& file :
       {toolchain.toolDirectory + "/nvcc", toolchain.toolDirectory + "/nvcc.profile",
        toolchain.ownFiles.back()})
    if (isFile(file)) toolchain.dependencies.push_back(file);
  append(toolchain.dependencies, withFlagsOfEnvironment(toolchain, {}).namedFiles());
  Flags hostFlags = preprocessFlags;
  hostFlags.add(hostFlagsIn(flags));
  addHostCompiler(toolchain, hostFlags, transcript);
  toolchain.fingerprint = hashOf(transcript);
  if (isPlainDriver(toolchain.hostCompiler))
    toolchain.insight = isPlainDriver(toolchain.compiler) ? Toolchain::Insight::Whole
                                                          : Toolchain::Insight::BehindWrapper;
  return toolchain;
}

Strings nvccCommand(const std::string& nvcc, const Strings& flags) {
  Strings argv{nvcc};
  const std::string host = environmentVariable("CUDAHOSTCXX");
  const auto namesHost = [](const Flag& flag) {
    return flag.argv.front().starts_with("-ccbin") ||
           flag.argv.front().starts_with("--compiler-bindir");
  };
  if (!host.empty() && std::ranges::none_of(nvccFlagTable().parse(flags), namesHost))
    append(argv, {"-ccbin", host});
  append(argv, flags);
  return argv;
}

Pipeline pipelineFor(const Session& session, const Strings& flags, const std::string& scratch,
                     const std::string& task, std::string* remarks) {
  const Toolchain& toolchain = session.toolchain();
  const Outcome outcome = session.ask(dryRunCommand(nvccCommand(toolchain.compiler, flags)));
  for (const std::string& remark : expectAnswer(toolchain.compiler, outcome, task)) {
    if (remarks != nullptr)
      *remarks += remark + "\n";
    else
      std::fprintf(stderr, "%s\n", remark.c_str());
  }
  return parsePipeline(toolchain.compiler, outcome.output, scratch);
}

Pipeline toolkitPipeline(const Session& session, const Flags& given) {
  Strings flags{"-ccbin", session.toolchain().hostCompiler};
  if (const Strings chosen = given.only({Role::Toolchain}).argv(); !chosen.empty()) flags = chosen;
  append(flags, kToolkitFlags);
  return pipelineFor(session, flags, "", "find the CUDA toolkit");
}

std::string toolkitLibrary(const Toolchain& toolchain, const std::string& file) {
  if (const auto path = findLibrary(":" + file, toolchain.libraryPath, false))
    return realPath(*path);
  fail("cannot find {} in {}", file, join(toolchain.libraryPath, ", "));
}

}  // namespace fatlink::nvidia
