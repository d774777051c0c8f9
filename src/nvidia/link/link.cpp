// Links one architecture with nvlink, and collects what the driver needs to do the same from PTX.
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/FileSystem.h>

#include <algorithm>
#include <cstdio>

#include "elf/writer.h"
#include "nvidia/container/device_file.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/cubin.h"
#include "nvidia/elf.h"
#include "nvidia/link/host_archives.h"
#include "nvidia/link/link_inputs.h"
#include "nvidia/link/nvlink_messages.h"
#include "nvidia/link/shared_map.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "nvidia/whole_program.h"
#include "support/argv.h"
#include "support/expected.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

bool holds(const Module& module, EntryKind kind) {
  return isFatBinary(module.code) &&
         readContainers(module.code, module.name).front().find(kind) != nullptr;
}

// Given bare fat binaries, nvlink leaves out the result of LTO whenever a cubin is linked too, and
// reports success. So each is wrapped in a minimal host object.
void writeForNvlink(const std::string& path, const Module& module, size_t index) {
  if (!isFatBinary(module.code)) return writeFile(path, module.code);
  const std::string id = format("_module{}", index) + '\0';
  const std::string wrapper(24, '\0');
  ElfObject object = hostObjectHolding(module.code, "__nv_relfatbin", 8);
  object.sections.push_back({"__nv_module_id", llvm::ELF::SHT_PROGBITS, 0, 1, id});
  object.sections.push_back({".nvFatBinSegment", llvm::ELF::SHT_PROGBITS, 0, 8, wrapper});
  writeElfObject(path, object);
}

class DeviceLink {
 public:
  DeviceLink(const Session& session, const LinkJob& job)
      : session_(session),
        job_(job),
        arch_(archNamed(job.arch)),
        scratch_(session.keepTemps),
        modules_(readModules(withoutDeviceRuntime(job.inputs), arch_, job.keepRegistered,
                             job.ifNeeded)) {}

  void run() {
    pullMembers(modules_, {});
    const Command nvlink = nvlinkCommand();
    if (std::ranges::none_of(modules_, &Module::linked)) addEmptyModule();
    // Only nvlink can tell what third-party and LTO modules need from archives.
    Outcome outcome = attempt(nvlink);
    while (outcome.status > 0 && supply(undefinedSymbols(outcome.output)))
      outcome = attempt(nvlink);
    report(outcome);
    checkDynamicShared();
    if (!session_.dryRun) writeImage(nvlink);
  }

 private:
  bool supply(const Strings& missing) {
    return !missing.empty() && (pullMembers(modules_, missing) || pullPrelinked(modules_));
  }

  // In relocatable code, an array without a bound would be the one that another source defines.
  void checkDynamicShared() const {
    for (const Module& user : modules_)
      for (const std::string& array : valuesAfter(user.defined, kDynamicSharedMark))
        for (const Module& other : modules_)
          if (user.linked && other.linked && contains(other.defined, array))
            fail(
                "cannot link for {}: {} takes {} for dynamic shared memory, but {} defines it\n"
                "  give the array its size where it is declared, or another name",
                job_.arch, user.name, readableName(array), other.name);
  }

  bool needsLto() const {
    return std::ranges::any_of(modules_, [](const Module& module) {
      return holds(module, EntryKind::LtoIr) && (module.ours || !holds(module, EntryKind::Cubin));
    });
  }

  // nvcc's command, with a file of options in the place of its one input.
  Command nvlinkCommand() const {
    Strings arguments = sortFlags(job_.flags, job_.maxThreads).nvcc;
    const bool anyIr = std::ranges::any_of(
        modules_, [](const Module& module) { return holds(module, EntryKind::LtoIr); });
    const bool lto = needsLto() || (anyIr && job_.lto);
    if (std::ranges::any_of(modules_, &Module::debug) && !job_.flags.has(Role::DeviceDebug))
      arguments.emplace_back("-G");
    append(arguments, {"-dlink", "-rdc=true", "-arch=sm_" + arch_.processor});
    if (lto) arguments.emplace_back("-dlto");

    Command command =
        pipelineFor(session_, arguments, scratch_.path(), "link for " + job_.arch).step("nvlink");
    replaceArgument(command.argv, scratch_.file("unit.o"),
                    {"--options-file", scratch_.file("inputs")});
    setValue(command.argv, "-o", scratch_.file("image.cubin"));
    for (const std::string& nvvm : valuesAfter(command.argv, "-nvvmpath="))
      if (!isFile(nvvm + "/lib64/libnvvm.so"))
        replaceArgument(command.argv, "-nvvmpath=" + nvvm, {"-nvvmpath=" + nvvmAmongLibraries()});
    return command;
  }

  // NVIDIA's Python wheels keep libnvvm with the other libraries, where nvlink does not look.
  std::string nvvmAmongLibraries() const {
    makeDirectories(scratch_.file("lib64"));
    const std::string alias = scratch_.file("lib64/libnvvm.so");
    check(llvm::errorCodeToError(llvm::sys::fs::create_link(
              toolkitLibrary(session_.toolchain(), "libnvvm.so.4"), alias)),
          alias);
    return scratch_.path();
  }

  // nvlink refuses to link nothing, as when guards leave an architecture no source.
  void addEmptyModule() {
    const std::string object = scratch_.file("empty.o");
    writeFile(scratch_.file("empty.cu"), "");
    compileUnit(vendor().compiler.splitter, session_,
                {.part = CompileRequest::Part::Device,
                 .source = scratch_.file("empty.cu"),
                 .output = object,
                 .unitId = std::string(16, '0'),
                 .archs = {job_.arch},
                 .destination = object});
    if (!session_.dryRun) modules_ = readModules({object}, arch_, false);
  }

  // nvlink goes by extensions and splits names at commas, so it gets copies.
  Outcome attempt(const Command& nvlink) {
    std::string list;
    for (size_t i = 0; i < modules_.size(); ++i) {
      const Module& module = modules_[i];
      if (!module.linked) continue;
      const std::string copy =
          scratch_.file(format("{}.{}", i, isFatBinary(module.code) ? "o" : "cubin"));
      if (fileNames_.emplace(copy, module.name).second) writeForNvlink(copy, module, i);
      list += format("\"{}\"\n", copy);
    }
    writeFile(scratch_.file("inputs"), list);
    const auto isWhole = [](const Module& module) {
      return module.linked && elfKindOf(module.code) == ElfKind::ExtensibleCubin;
    };
    return std::ranges::any_of(modules_, isWhole) ? runWithWholePrograms(nvlink)
                                                  : session_.execute({nvlink});
  }

  // nvlink warns of every other input, since it cannot know what whole_program.h has made sure of.
  Outcome runWithWholePrograms(Command nvlink) const {
    const bool failsOnWarnings = std::erase(nvlink.argv, "--warning-as-error") != 0;
    Outcome outcome = session_.execute({nvlink});
    Strings lines = split(outcome.output, "\n");
    std::erase_if(lines, [](const std::string& line) {
      return line.ends_with("-ewp compiled objects should only link with libcudadevrt");
    });
    outcome.output = join(lines, "\n");
    if (failsOnWarnings && outcome.status == 0 &&
        outcome.output.find("warning") != std::string::npos)
      outcome.status = 1;
    return outcome;
  }

  void report(const Outcome& outcome) const {
    const std::string messages = explain(outcome.output, fileNames_);
    if (outcome.status < 0)
      fail("cannot link for {}: nvlink crashed or was killed{}\n  its inputs were {}", job_.arch,
           messages, join(job_.inputs, ", "));
    if (outcome.status > 0) fail("cannot link for {}{}", job_.arch, messages);
    if (outcome.output.find("warning") != std::string::npos) {
      if (session_.warnsOfCode) warn("in the link for {}{}", job_.arch, messages);
    } else if (!messages.empty()) {
      std::fprintf(stderr, "link for %s%s\n", job_.arch.c_str(), messages.c_str());
    }
  }

  void collectPtx(const Module& module, std::string& ptx, std::string& libraries) const {
    if (!module.ptx.empty()) {
      ptx += module.ptx;
      return;
    }
    if (module.ours || !isFatBinary(module.code))
      fail("{0}: has no PTX, which {1} asks for\n  compile it with --arch={1}, or link for sm_{2}",
           module.name, job_.arch, arch_.processor);
    if (session_.warnsOfCode && !holds(module, EntryKind::Ptx))
      warn("{} has no PTX, so the PTX of {} will load only on GPUs that it has machine code for",
           module.name, job_.arch);
    libraries += module.code;
  }

  // nvlink lists the device runtime among the binaries to register only if something calls it.
  std::string deviceRuntimeIfUsed(const Command& nvlink) const {
    const Strings lists = valuesAfter(nvlink.argv, "--register-link-binaries=");
    std::string containers;
    if (!lists.empty() && readFile(lists.back()).find("cuda_device_runtime") != std::string::npos)
      for (const Module& module :
           readModules({toolkitLibrary(session_.toolchain(), "libcudadevrt.a")}, arch_, false))
        containers += module.code;
    return containers;
  }

  // The runtime reports the virtual architecture as every kernel's ptxVersion. CUB and Thrust
  // choose their launch parameters by it, which then differ from those that the kernels were
  // compiled for.
  void warnIfLowered(unsigned virtualArch) const {
    if (!session_.warnsOfCode || virtualArch == 0 || virtualArch >= arch_.number()) return;
    const auto isCurrent = [&](const Entry& entry) { return entry.processor == arch_.number(); };
    Strings older;
    for (const Module& module : modules_)
      if (module.linked && !module.ours && isFatBinary(module.code) &&
          !contains(older, module.name) &&
          std::ranges::none_of(readContainers(module.code, module.name).front().entries, isCurrent))
        older.push_back(module.name);
    warn(
        "the image for {0} has the virtual architecture compute_{1}, because of {2}\n"
        "  its kernels report ptxVersion {1}, which misleads CUB and Thrust; compile every input "
        "for compute_{3}",
        job_.arch, virtualArch, older.empty() ? "an input compiled for that" : join(older, ", "),
        arch_.processor);
  }

  void writeImage(const Command& nvlink) const {
    std::string ptx;
    std::string libraries;
    if (arch_.ptx) {
      for (const Module& module : modules_)
        if (module.linked) collectPtx(module, ptx, libraries);
      libraries += deviceRuntimeIfUsed(nvlink);
    }
    const std::string cubin = readFile(scratch_.file("image.cubin"));
    expectBareCubin(cubin, "what nvlink wrote");
    warnIfLowered(virtualArchOfCubin(cubin, "what nvlink wrote"));
    const std::string image = withSharedMap(cubin, modules_, arch_);
    writeDeviceFile(job_.output, {image, job_.arch, ptx, libraries});
  }

  const Session& session_;
  const LinkJob& job_;
  Arch arch_;
  TempDir scratch_;
  std::vector<Module> modules_;
  std::map<std::string, std::string> fileNames_;
};

}  // namespace

void link(const Session& session, const LinkJob& job) { DeviceLink(session, job).run(); }

}  // namespace fatlink::nvidia
