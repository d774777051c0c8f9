#include "launcher/link.h"

#include <cstdio>

#include "core/arch_list.h"
#include "core/driver_jobs.h"
#include "core/job_slots.h"
#include "core/split_variables.h"
#include "launcher/link_line.h"
#include "launcher/link_trace.h"
#include "launcher/stand_in.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"

namespace fatlink {
namespace {

// Returns the host objects that hold and register the fat binary.
Strings linkDeviceCode(const DeviceInputs& inputs, const TakenCode& taken,
                       const std::string& scratch) {
  const Vendor& vendor = *inputs.vendor;
  const Session session = launcherSession(vendor, "", {});
  const ArchList targets = parseArchList(inputs.archs, session.toolchain().compiler);
  const Strings files = taken.objects + taken.archives;
  Strings images;
  for (const std::string& arch : targets.archs)
    images.push_back(format("{}/{}.elf", scratch, archFileName(arch)));
  runInParallel(images.size(), [&](size_t i) {
    vendor.link(session,
                {.arch = targets.archs[i], .inputs = files, .lto = true, .output = images[i]});
  });
  const std::string fatBinary = scratch + "/program.fatbin";
  vendor.bundle(session, {images, false, fatBinary});
  return vendor.embed(session, {fatBinary, files, scratch});
}

// For a compiler that does no device link, such as g++.
LinkResult linkWithHostCompiler(const Invocation& call, const Strings& linker,
                                const std::string& scratch) {
  const std::vector<LinkedFile> named = filesOnLinkLine(linker);
  if (deviceInputsAmong(named).vendor == nullptr) fail("{}", kNothingToLink);
  const std::vector<LinkedFile> files = traceLink(call.compiler, call.arguments, named, scratch);
  const DeviceInputs inputs = deviceInputsAmong(files);
  if (inputs.vendor == nullptr) fail("{}", kNothingToLink);

  const auto link = [&](const Strings& objects) {
    // The objects come before the archives that they refer to.
    return execute({Strings{call.compiler} + objects + call.arguments}, Output::Inherit).status;
  };
  Strings objects;
  try {
    objects = linkDeviceCode(inputs, extractTakenCode(inputs, scratch), scratch);
  } catch (const Error& error) {
    stopIfInterrupted();
    // The compiler's verdict is the one that counts, but it cannot say what the device code lacks.
    const int status = link({});
    std::fprintf(stderr, "fatlink: %s: %s\n", status == 0 ? "warning" : "error", error.what());
    return {status, format("passed through, since {}", error.what())};
  }
  const int status = link(objects);
  return {status != 0 ? status : refuseSecondCopies(call, {scratch + "/program.fatbin"}),
          std::string(kLinkedDeviceCode)};
}

// The same link with each archive of device code as an input, or nothing if they all are.
std::optional<Invocation> withArchivesNamed(Invocation call, const Strings& linker) {
  Strings archives;
  const Strings inputs = call.flags.values(Role::Input);
  for (const LinkedFile& file : deviceInputsAmong(filesOnLinkLine(linker)).files)
    if (isArchive(MappedFile(file.path).bytes()) && !contains(inputs + archives, file.path))
      archives.push_back(file.path);
  if (archives.empty()) return std::nullopt;
  call.arguments.clear();
  // The compiler would take an archive's device code twice if it saw the -l too.
  for (const Flag& flag : call.flags.without({Role::OptionsFile}))
    append(call.arguments,
           flag.role() == Role::Library ? Strings{"-Xlinker", "-l" + flag.value} : flag.argv);
  append(call.arguments, archives);
  return call;
}

// clang misses an archive that only the linker is told of, and clang 19 fails on one that -l names.
// Such a link gets a second try, and nothing is printed until it is clear which one counts.
LinkResult linkWithGpuCompiler(const Invocation& call, const Strings& linkers,
                               const Strings& linker) {
  std::optional<Invocation> named;
  try {
    named = withArchivesNamed(call, linker);
  } catch (const Error&) {
    stopIfInterrupted();
  }
  for (const Invocation& attempt : named ? std::vector{call, *named} : std::vector<Invocation>()) {
    LinkResult result = linkWithStandIn(attempt, linkers, Output::Capture);
    if (result.isRefused || (result.status == 0 && result.captured.empty())) return result;
    if (result.status == 0) return linkWithStandIn(attempt, linkers, Output::Inherit);
  }
  return linkWithStandIn(call, linkers, Output::Inherit);
}

}  // namespace

int refuseSecondCopies(const Invocation& call, const Strings& images) {
  const std::string program =
      call.flags.has(Role::Output) ? call.flags.value(Role::Output) : "a.out";
  try {
    if (isFile(program)) expectNoGuardedVariable(program, images);
    return 0;
  } catch (const Error& error) {
    std::remove(program.c_str());
    std::fprintf(stderr, "fatlink: error: %s\n", error.what());
    return 1;
  }
}

LinkResult linkWithDeviceCode(const Invocation& call, const std::string& scratch) {
  if (call.vendor->flagsToSplitLink().hostLinkOnly.empty())
    fail("the compiler's own device link cannot be improved");
  // GCC would hand the linker a response file of its own, which is gone by the time of the answer.
  const Answer answer =
      askForJobs({Strings{call.compiler} + call.flags.argv(), {"TMPDIR=" + scratch}});
  const std::vector<Strings> jobs = jobsIn(answer.output);
  if (answer.status != 0 || jobs.empty()) fail("{} does not list its jobs", call.compiler);
  const Strings linkers = call.vendor->deviceLinkersOf(jobs);
  return linkers.empty() ? linkWithHostCompiler(call, jobs.back(), scratch)
                         : linkWithGpuCompiler(call, linkers, jobs.back());
}

}  // namespace fatlink
