#include "amdgpu/toolchain.h"

#include <llvm/ADT/StringExtras.h>

#include "core/driver_jobs.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/response_files.h"

namespace fatlink::amdgpu {
namespace {

constexpr unsigned kOldestLlvm = 19;

std::optional<std::string> compilerUnder(const std::string& rocm) {
  if (rocm.empty()) return std::nullopt;
  if (auto found = findProgram("amdclang++", {rocm + "/bin"})) return found;
  return findProgram("clang++", {rocm + "/lib/llvm/bin", rocm + "/llvm/bin"});
}

std::string findCompiler(const std::string& chosen) {
  const bool given = !chosen.empty();
  const std::string named = given ? chosen : environmentVariable("HIPCXX");
  if (!named.empty()) {
    if (const auto found = findProgram(named); found && isFile(*found)) return *found;
    fail("cannot find the HIP compiler {}, which {} names", named, given ? "--compiler" : "HIPCXX");
  }
  for (const auto& found :
       {compilerUnder(environmentVariable("ROCM_PATH")), findProgram("amdclang++"),
        compilerUnder("/opt/rocm"), findProgram("clang++")})
    if (found) return *found;
  fail("cannot find a HIP compiler\n  install ROCm, or set ROCM_PATH, HIPCXX or --compiler");
}

std::string restOfLineAfter(llvm::StringRef text, llvm::StringRef label) {
  return text.split(label).second.split('\n').first.trim().str();
}

// Distributions keep most of the compiler in shared libraries.
Strings filesOfProgram(const std::string& clang) {
  Strings files{clang};
  for (const std::string& library : librariesLoadedBy({{clang}}))
    if (startsWithAny(fileName(library), {"libLLVM", "libclang"})) files.push_back(library);
  return files;
}

// With those that it includes, whose names count from its own directory.
void addConfiguration(const std::string& file, Strings& files) {
  if (!isFile(file) || contains(files, realPath(file))) return;
  files.push_back(realPath(file));
  const Strings words = splitArguments(readFile(file));
  for (const std::string& given : valuesAfter(words, "@") + valuesAfter(words, "--config=")) {
    const std::string name = replaceAll(given, "<CFGDIR>/", "");
    addConfiguration(name.starts_with('/') ? name : directoryOf(file) + "/" + name, files);
  }
}

void checkVersion(const Toolchain& toolchain, const Outcome& answer) {
  unsigned major = 0;
  if (toolchain.toolDirectory.empty() ||
      llvm::StringRef(toolchain.version).consumeInteger(10, major))
    fail("{} is not a HIP compiler: it does not describe itself as clang{}", toolchain.compiler,
         answer.status == 0 ? "" : "\n  " + join(trimmedLines(answer.output), "\n  "));
  if (major < kOldestLlvm)
    fail("{} is clang {}, and fatlink needs {} or later\n  install ROCm 6.4 or later, or clang-{}",
         toolchain.compiler, major, kOldestLlvm, kOldestLlvm);
}

}  // namespace

// The probe may fail, for instance for want of device libraries, which a link does not need. The
// banner is printed all the same, and a step that needs more reports the error.
Toolchain resolveToolchain(const std::string& compiler, const Flags& flags, Commands) {
  Toolchain toolchain{.compiler = absolutePath(findCompiler(compiler))};
  const TempDir temp(/*keep=*/false);
  Command probe{{toolchain.compiler, "-c", "-x", "hip", "--offload-arch=gfx906", "-cuid=0",
                 "-ffile-compilation-dir=.", "/dev/null", "-o", temp.file("null.o")},
                {"SOURCE_DATE_EPOCH", "TMPDIR=" + temp.path()}};
  append(probe.argv, flags.argv());
  const Answer answer = askForJobs(probe);
  toolchain.environment = answer.environment;
  toolchain.toolDirectory = restOfLineAfter(answer.output, "InstalledDir:");
  toolchain.hostCompiler = toolchain.compiler;
  toolchain.version = restOfLineAfter(answer.output, "clang version");
  checkVersion(toolchain, answer);

  Strings transcript = Strings{sourceDigest("amdgpu"), toolchain.version} + answer.arguments;
  std::string clang = toolchain.toolDirectory + "/clang";
  for (const Strings& job : jobsIn(answer.output)) {
    if (contains(job, "-cc1"))
      clang = job.front();
    else if (isFile(job.front()))
      toolchain.dependencies.push_back(job.front());
    append(transcript, job);
    for (const char* flag : {"-I", "-isystem", "-cxx-isystem", "-idirafter", "-iquote",
                             "-internal-isystem", "-internal-externc-isystem"})
      append(toolchain.includePath, valuesOf(job, flag));
    append(toolchain.includePath, valuesAfter(job, "-I"));
    append(toolchain.dependencies, valuesOf(job, "-mlink-builtin-bitcode"));
  }
  toolchain.build = toolchain.version;
  if (isFile(clang)) toolchain.ownFiles = filesOfProgram(clang);
  append(toolchain.dependencies, toolchain.ownFiles + Strings{toolchain.compiler});
  for (const std::string& file : valuesAfter(trimmedLines(answer.output), "Configuration file: "))
    addConfiguration(file, toolchain.dependencies);
  // The new offload driver's wrapper finds these two by itself.
  for (const char* tool : {"ld.lld", "clang-offload-bundler"})
    if (const auto path = findProgram(tool, {toolchain.toolDirectory}))
      toolchain.dependencies.push_back(*path);
  toolchain.libraryPath = split(toolchain.variable("LIBRARY_PATH"), ":");
  std::erase_if(transcript, [&](const auto& word) { return word.find(temp.path()) != word.npos; });
  toolchain.fingerprint = hashOf(transcript);
  if (!jobsIn(answer.output).empty())
    toolchain.insight = isPlainDriver(toolchain.compiler) ? Toolchain::Insight::Whole
                                                          : Toolchain::Insight::BehindWrapper;
  return toolchain;
}

std::string llvmTool(const Toolchain& toolchain, const std::string& name) {
  if (const auto found = findProgram(name, {toolchain.toolDirectory})) return *found;
  fail("cannot find {} in {}, where {} keeps its tools\n  install rocm-llvm, or {}-{}", name,
       toolchain.toolDirectory, toolchain.compiler, name == "ld.lld" ? "lld" : "clang-tools",
       llvmMajorVersion(toolchain));
}

std::string llvmMajorVersion(const Toolchain& toolchain) {
  return llvm::StringRef(toolchain.version).take_while(llvm::isDigit).str();
}

}  // namespace fatlink::amdgpu
