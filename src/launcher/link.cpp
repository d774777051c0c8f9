#include "launcher/link.h"

#include <llvm/ADT/StringRef.h>

#include <cstdio>
#include <utility>

#include "admission/job_slots.h"
#include "core/driver_jobs.h"
#include "launcher/link_line.h"
#include "launcher/link_trace.h"
#include "launcher/stand_in.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "vendor/arch_list.h"
#include "vendor/split_variables.h"

namespace fatlink {
namespace {

// Returns the host objects that hold and register the fat binary.
Strings linkDeviceCode(const Session& host, const DeviceInputs& inputs, const TakenCode& taken,
                       const std::string& scratch) {
  const Vendor& vendor = *inputs.vendor;
  Session session = launcherSession(vendor, "", {}, host.cache);
  session.warnsOfCode = host.warnsOfCode;
  session.label = host.label;
  const ArchList targets = parseArchList(inputs.archs, session.toolchain().compiler);
  const Strings files = taken.objects + taken.archives;
  Strings images;
  for (const std::string& arch : targets.archs)
    images.push_back(format("{}/{}.elf", scratch, archFileName(arch)));
  runInParallel(images.size(), [&](size_t i) {
    vendor.linker.link(
        session, {.arch = targets.archs[i], .inputs = files, .lto = true, .output = images[i]});
  });
  const std::string fatBinary = scratch + "/program.fatbin";
  vendor.linker.bundle(session, {images, Compression::Default, fatBinary});
  return vendor.linker.embed(session, {fatBinary, files, scratch});
}

// For a compiler that does no device link, such as g++.
LinkResult linkWithHostCompiler(const Session& session, const Invocation& call,
                                const Strings& linker, const std::string& scratch) {
  const std::vector<LinkedFile> named = filesOnLinkLine(linker);
  if (deviceInputsAmong(named).vendor == nullptr) throw nothingToLink();
  const std::vector<LinkedFile> files = traceLink(call.compiler, call.arguments, named, scratch);
  const DeviceInputs inputs = deviceInputsAmong(files);
  if (inputs.vendor == nullptr) throw nothingToLink();

  const auto link = [&](const Strings& objects) {
    // The objects come before the archives that they refer to.
    return execute({Strings{call.compiler} + objects + call.arguments}, Output::Inherit).status;
  };
  Strings objects;
  try {
    objects = linkDeviceCode(session, inputs, extractTakenCode(inputs, scratch), scratch);
  } catch (const Error& error) {
    stopIfInterrupted();
    // The compiler's verdict is the one that counts, but it cannot say what the device code lacks.
    const int status = link({});
    std::fprintf(stderr, "fatlink: %s: %s\n", status == 0 ? "warning" : "error", error.what());
    return {status, Refusal::of(error)};
  }
  const int status = link(objects);
  return {status != 0 ? status : refuseSecondCopies(call, {scratch + "/program.fatbin"})};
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
LinkResult linkWithGpuCompiler(const Session& session, const Invocation& call,
                               const Strings& linkers, const Strings& linker) {
  std::optional<Invocation> named;
  try {
    named = withArchivesNamed(call, linker);
  } catch (const Error&) {
    stopIfInterrupted();
  }
  for (const Invocation& attempt : named ? std::vector{call, *named} : std::vector<Invocation>()) {
    LinkResult result = linkWithStandIn(session, attempt, linkers, Output::Capture);
    if (result.isRefused || (result.status == 0 && result.captured.empty())) return result;
    if (result.status == 0) return linkWithStandIn(session, attempt, linkers, Output::Inherit);
  }
  return linkWithStandIn(session, call, linkers, Output::Inherit);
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

LinkResult linkWithDeviceCode(const Session& session, const Invocation& call,
                              const std::string& scratch) {
  const std::optional<StandIn>& standIn = call.vendor->linker.standIn;
  if (!standIn)
    throw Refusal(Reason::CompilerLinks, "the compiler's own device link cannot be improved");
  // Given a response file, GCC hands the linker one of its own, which is gone by the time of the
  // answer. So the question has none, and leaves out the objects of a line that is too long.
  constexpr size_t kLongestLine = 100'000;
  const bool isLong = join(call.flags.argv(), " ").size() > kLongestLine;
  Strings question{call.compiler};
  Strings objects;
  bool hasObject = false;
  for (const Flag& flag : call.flags.without({Role::OptionsFile})) {
    const bool isObject = flag.role() == Role::Input && flag.value.ends_with(".o");
    append(isLong && isObject && std::exchange(hasObject, true) ? objects : question, flag.argv);
  }
  const Answer answer = askForJobs({question, {"TMPDIR=" + scratch}});
  const std::vector<Strings> jobs = jobsIn(answer.output);
  if (answer.status != 0 || jobs.empty())
    throw Refusal(Reason::CompilerRefuses, "{} does not list its jobs", call.compiler);
  // Such a wrapper, as Kokkos's, runs a GPU compiler, which links the device code itself.
  if (llvm::StringRef(answer.output).count("\nTarget: ") > 1)
    throw Refusal(Reason::Wrapper, "{} runs more than one compiler for a link", call.compiler);
  const Strings linkers = standIn->linkersOf(jobs);
  return linkers.empty() ? linkWithHostCompiler(session, call, jobs.back() + objects, scratch)
                         : linkWithGpuCompiler(session, call, linkers, jobs.back() + objects);
}

}  // namespace fatlink
