#include "amdgpu/compile/clang.h"

#include "core/driver_jobs.h"
#include "support/argv.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

// These follow the user's flags, and override a configuration file that links in another way.
const Strings kSeparateCompilation = split(
    "--start-no-unused-arguments -fgpu-rdc --no-offload-new-driver -fno-offload-lto -fno-lto "
    "--end-no-unused-arguments",
    " ");

Strings hipCommand(const Toolchain& toolchain, const Strings& archs, const Flags& flags) {
  return Strings{toolchain.compiler} + targetArguments(archs, flags) + kSeparateCompilation;
}

// Leaves out the flags that differ from source to source and cannot change what the driver finds.
Flags driverFlags(const Flags& flags) {
  return flags.without({Role::Macro, Role::IncludeDirectory, Role::ForcedInclude});
}

// clang would record its whole command line, which names fatlink's temporary files. It is given the
// user's own flags to record instead.
Strings withSteadyRecord(const Strings& given) {
  Strings argv = given;
  for (const auto& [letter, flag] :
       {std::pair('f', "-record-command-line"), {'g', "-dwarf-debug-flags"}}) {
    bool records = false;
    std::erase_if(argv, [&, kind = letter](const std::string& argument) {
      for (const char* name : {"record-gcc-switches", "record-command-line"}) {
        const bool isOn = argument == format("-{}{}", kind, name);
        if (!isOn && argument != format("-{}no-{}", kind, name)) continue;
        records = isOn;
        return true;
      }
      return false;
    });
    if (records) append(argv, {"-Xclang", flag, "-Xclang", spell({Strings{"clang"} + given})});
  }
  return argv;
}

Strings linesWith(const std::string& output, std::string_view label) {
  Strings lines = split(output, "\n");
  std::erase_if(lines, [&](const std::string& line) {
    return line.starts_with(" \"") || line.find(label) == std::string::npos;
  });
  return lines;
}

Strings frontEndIn(const Outcome& answer, const std::string& compiler, const std::string& task) {
  for (const Strings& job : jobsIn(answer.output))
    if (answer.status == 0 && contains(job, "-cc1")) return job;
  fail("cannot {}: {} refuses\n  {}", task, compiler,
       join(linesWith(answer.output, "error:"), "\n  "));
}

}  // namespace

Strings targetArguments(const Strings& archs, const Flags& flags) {
  Strings argv{"-x", "hip"};
  for (const std::string& arch : archs) argv.push_back("--offload-arch=" + arch);
  // Generic targets exist from version 6 on, which is not every compiler's default.
  if (join(archs, " ").find("-generic") != std::string::npos)
    argv.emplace_back("-mcode-object-version=6");
  return argv +
         withSteadyRecord(
             flags.without({Role::Library, Role::LibraryDirectory, Role::DeviceLinker}).argv());
}

Strings deviceCommand(const Toolchain& toolchain, const std::string& arch, const Flags& flags) {
  Strings argv = hipCommand(toolchain, {arch}, flags);
  append(argv, {"-Qunused-arguments", "--offload-device-only", "--no-gpu-bundle-output"});
  // As with -fgpu-rdc, the device code's debug information stays in its image.
  if (flags.has(Role::SideFile)) argv.emplace_back("-gno-split-dwarf");
  return argv;
}

Strings hostCommand(const Toolchain& toolchain, const Strings& archs, const Flags& flags) {
  Strings argv = hipCommand(toolchain, archs, flags);
  append(argv, {"-Qunused-arguments", "--offload-host-only"});
  return argv;
}

Strings bitcodeCommand(const Toolchain& toolchain, const std::string& arch, const Flags& flags) {
  Strings argv{toolchain.compiler, "-Qunused-arguments", "-O3"};
  if (arch.find("-generic") != std::string::npos) argv.emplace_back("-mcode-object-version=6");
  append(argv, flags.without({Role::SideFile}).argv());
  return argv + Strings{"--target=amdgcn-amd-amdhsa", "-mcpu=" + arch, "-nogpulib", "-fno-lto"};
}

std::string checkFlags(const Session& session, const Strings& archs, const Flags& flags) {
  const Toolchain& toolchain = session.toolchain();
  Command probe{hipCommand(toolchain, archs, driverFlags(flags))};
  append(probe.argv, {"-###", "-c", "/dev/null"});
  const Outcome answer = session.ask(probe);
  frontEndIn(answer, toolchain.compiler, "build for " + join(archs, ", "));
  std::string warnings;
  for (const std::string& line : linesWith(answer.output, "[-Wunused-command-line-argument]"))
    warnings += line + "\n";
  return warnings;
}

Strings frontEndCommand(Strings argv, const std::string& task) {
  argv.emplace_back("-###");
  return frontEndIn(execute({argv}, Output::Capture), argv.front(), task);
}

Strings soleFrontEndOf(const Session& session, Strings argv) {
  const Answer answer =
      session.cache->inTurn([&] { return askForJobs({std::move(argv)}, {"hipcc"}); });
  const std::vector<Strings> jobs = jobsIn(answer.output);
  const bool isSole = answer.status == 0 && answer.isWhole && jobs.size() == 1 &&
                      contains(jobs.front(), "-cc1") &&
                      linesWith(answer.output, "warning:").empty();
  return isSole ? jobs.front() : Strings();
}

Strings probeFrontEnd(const Session& session, const std::function<Strings(const Flags&)>& half,
                      const Flags& flags) {
  Command probe{half(driverFlags(flags))};
  append(probe.argv, {"-###", "-c", "/dev/null"});
  return frontEndIn(session.ask(probe), session.toolchain().compiler, "compile");
}

Installation installationFor(const Session& session, const std::string& arch, const Flags& flags) {
  const Toolchain& toolchain = session.toolchain();
  Command probe{deviceCommand(toolchain, arch, driverFlags(flags))};
  append(probe.argv, {"-###", "-MD", "-c", "/dev/null"});
  const Strings frontEnd = frontEndIn(session.ask(probe), toolchain.compiler, "build for " + arch);
  Installation found{
      valuesOf(frontEnd, "-mlink-builtin-bitcode"), {}, contains(frontEnd, "-dependency-file")};
  for (size_t i = 1; i < frontEnd.size(); ++i)
    if (frontEnd[i - 1] == "-idirafter" || frontEnd[i - 1].ends_with("-isystem"))
      found.includeDirectories.push_back(frontEnd[i]);
  return found;
}

}  // namespace fatlink::amdgpu
