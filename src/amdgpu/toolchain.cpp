#include "amdgpu/toolchain.h"

#include <llvm/ADT/StringRef.h>

#include "support/error.h"
#include "support/files.h"
#include "support/freshness.h"
#include "support/installation.h"

namespace fatlink::amdgpu {
namespace {

constexpr unsigned kOldestLlvm = 19;

std::optional<std::string> compilerUnder(const std::string& rocm) {
  if (rocm.empty()) return std::nullopt;
  if (auto found = findProgram("amdclang++", {rocm + "/bin"})) return found;
  return findProgram("clang++", {rocm + "/lib/llvm/bin", rocm + "/llvm/bin"});
}

std::string findCompiler(const Session& session) {
  const bool given = !session.compiler.empty();
  const std::string named = given ? session.compiler : environmentVariable("HIPCXX");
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

Toolchain describeToolchain(const std::string& compiler, const std::string& banner) {
  Toolchain toolchain{compiler, restOfLineAfter(banner, "InstalledDir:"),
                      restOfLineAfter(banner, "clang version")};
  if (toolchain.binaries.empty() ||
      llvm::StringRef(toolchain.version).consumeInteger(10, toolchain.llvm))
    fail("{} is not a HIP compiler: it does not describe itself as clang", compiler);
  if (toolchain.llvm < kOldestLlvm)
    fail("{} is clang {}, and fatlink needs {} or later\n  install ROCm 6.4 or later, or clang-{}",
         compiler, toolchain.llvm, kOldestLlvm, kOldestLlvm);
  return toolchain;
}

}  // namespace

Strings Toolchain::files() const {
  Strings paths{compiler};
  if (const auto clang = findProgram("clang", {binaries})) paths.push_back(realPath(*clang));
  return paths;
}

std::string Toolchain::tool(const std::string& name) const {
  if (const auto found = findProgram(name, {binaries})) return *found;
  fail("cannot find {} in {}, where {} keeps its tools\n  install rocm-llvm, or {}-{}", name,
       binaries, compiler, name == "ld.lld" ? "lld" : "clang-tools", llvm);
}

Toolchain toolchainFor(const Session& session) {
  const std::string compiler = absolutePath(findCompiler(session));
  const std::string banner = format("{}/clang-{}", cacheDirectory(), hashOf({compiler}));
  derive(banner, [&](const std::string& output) {
    const Command command{{compiler, "--version"}};
    const Outcome outcome = execute(command, Output::Capture);
    Session::expectSuccess(command, outcome, format("ask {} for its version", compiler));
    writeFile(output, outcome.output);
    return describeToolchain(compiler, outcome.output).files();
  });
  return describeToolchain(compiler, readFile(banner));
}

}  // namespace fatlink::amdgpu
