#include "amdgpu/clang.h"

#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>
#include <array>

#include "support/error.h"
#include "support/files.h"
#include "support/freshness.h"
#include "support/installation.h"

namespace fatlink::amdgpu {
namespace {

// These follow the user's flags, which may come from a build that linked in another way.
const Strings kSeparateCompilation = split(
    "--start-no-unused-arguments -fgpu-rdc --no-offload-new-driver -fno-offload-lto -fno-lto "
    "--end-no-unused-arguments",
    " ");

Strings hipCommand(const Toolchain& toolchain, const Strings& archs, const Strings& flags) {
  for (const std::string& flag : flags)
    if (flag.starts_with("-save-temps") || flag.starts_with("--save-temps"))
      fail(
          "{} would split the compile into steps that fatlink cannot follow\n"
          "  use --emit=ir or --emit=asm, or the targets device_ir and device_asm",
          flag);
  Strings words{toolchain.compiler, "-x", "hip"};
  for (const std::string& arch : archs) words.push_back("--offload-arch=" + arch);
  // Generic targets exist from version 6 on, which is not every compiler's default.
  if (join(archs, " ").find("-generic") != std::string::npos)
    words.emplace_back("-mcode-object-version=6");
  append(words, flags);
  // Its file would be named after a temporary one. ccache tells build folders apart at any -g flag.
  if (join(flags, " ").find("-gsplit-dwarf") != std::string::npos)
    words.emplace_back("-gno-split-dwarf");
  append(words, kSeparateCompilation);
  return words;
}

// The flags that tell clang where ROCm's parts are, or to do without them.
Strings locatingFlags(const Strings& flags) {
  constexpr std::array kPrefixes{"--rocm-",      "--hip-",    "-nogpu",   "--no-offload",
                                 "--no-default", "--sysroot", "--config", "-resource-dir"};
  constexpr std::array kWithValue{"--sysroot", "--config", "-resource-dir"};
  Strings kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (std::ranges::none_of(kPrefixes, [&](auto prefix) { return flags[i].starts_with(prefix); }))
      continue;
    kept.push_back(flags[i]);
    if (std::ranges::count(kWithValue, flags[i]) != 0 && i + 1 < flags.size())
      kept.push_back(flags[++i]);
  }
  return kept;
}

Installation installationIn(const Strings& frontEnd) {
  Installation found;
  for (size_t i = 1; i < frontEnd.size(); ++i) {
    const std::string& flag = frontEnd[i - 1];
    if (flag == "-mlink-builtin-bitcode") found.deviceLibraries.push_back(frontEnd[i]);
    if (flag == "-dependency-file") found.writesDeviceDepfile = true;
    if (flag == "-idirafter" || flag.ends_with("-isystem"))
      found.includeDirectories.push_back(frontEnd[i]);
  }
  return found;
}

}  // namespace

Strings deviceCommand(const Toolchain& toolchain, const std::string& arch, const Strings& flags) {
  Strings words = hipCommand(toolchain, {arch}, flags);
  append(words, {"--offload-device-only", "--no-gpu-bundle-output"});
  return words;
}

Strings hostCommand(const Toolchain& toolchain, const Strings& archs, const Strings& flags) {
  Strings words = hipCommand(toolchain, archs, flags);
  words.emplace_back("--offload-host-only");
  return words;
}

Strings frontEndCommand(Strings words, const std::string& task) {
  words.emplace_back("-###");
  const Command command{words};
  const Outcome outcome = execute(command, Output::Capture);
  const Strings lines = trimmedLines(outcome.output);
  const auto job = std::ranges::find_if(
      lines, [](const std::string& line) { return line.find(" \"-cc1\" ") != std::string::npos; });
  if (outcome.status != 0 || job == lines.end()) {
    std::string reasons;
    for (const std::string& line : lines)
      if (line.find("error:") != std::string::npos) reasons += "\n  " + line;
    fail("cannot {}: {} refuses{}", task, words.front(), reasons);
  }
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> frontEnd;
  llvm::cl::TokenizeGNUCommandLine(*job, saver, frontEnd);
  return {frontEnd.begin(), frontEnd.end()};
}

Installation installationFor(const Toolchain& toolchain, const std::string& arch,
                             const Strings& flags) {
  const Strings locating = locatingFlags(flags);
  Strings words = deviceCommand(toolchain, arch, locating);
  append(words, {"-MD", "-c", "/dev/null"});

  Strings key = words;
  if (!locating.empty()) key.push_back(absolutePath("."));
  for (const char* name : {"ROCM_PATH", "HIP_PATH", "HIP_DEVICE_LIB_PATH"})
    key.push_back(environmentVariable(name));
  const std::string answer = format("{}/installation-{}", cacheDirectory(), hashOf(key));
  derive(answer, [&](const std::string& output) {
    const Strings frontEnd = frontEndCommand(words, "build for " + arch);
    writeFile(output, join(frontEnd, "\n"));
    Strings files = toolchain.files();
    append(files, installationIn(frontEnd).deviceLibraries);
    return files;
  });
  return installationIn(split(readFile(answer), "\n"));
}

Strings frontEndDepfileFlags(const std::string& depfile) {
  return {"-Xclang", "-dependency-file", "-Xclang", depfile,   "-Xclang",
          "-MT",     "-Xclang",          "output",  "-Xclang", "-sys-header-deps"};
}

}  // namespace fatlink::amdgpu
