// Compiles the compiler's own command, and leaves the files that it would leave.
//
// A *job* is one of the commands that clang's driver lists. A *half* is a job that runs a front
// end: one for each architecture, and one for the host. The driver runs its jobs in order, because
// the host half includes the fat binary. Here the halves all start at once, the host half around a
// placeholder. Then the jobs are *finished* in the driver's order, which decides the messages, the
// status and the depfile.
#include <llvm/Support/FileSystem.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "admission/job_slots.h"
#include "amdgpu/compile/built_in_header.h"
#include "amdgpu/compile/cc1_flags.h"
#include "amdgpu/compile/driver_plan.h"
#include "amdgpu/compile/half.h"
#include "amdgpu/compile/link_time.h"
#include "amdgpu/compile/source_id.h"
#include "amdgpu/descriptor.h"
#include "amdgpu/object.h"
#include "amdgpu/steps.h"
#include "amdgpu/target.h"
#include "support/argv.h"
#include "support/depfile.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kPlaceholder = "fatlink's placeholder";

// The fat binary is alone in its section, so it can go at the file's end and nothing else moves.
void replacePlaceholder(const std::string& path, const std::string& fatBinary) {
  std::string object = readFile(path);
  const std::vector<Section> sections =
      readElf(path, {object, nullptr}, ElfDepth::Sections).sections;
  const auto found = std::ranges::find_if(sections, [](const Section& section) {
    return (section.name == ".hip_fatbin" || section.name == ".llvm.offloading") &&
           section.bytes.size() == kPlaceholder.size();
  });
  if (found != sections.end()) {
    const MappedFile contents(fatBinary);
    moveSectionToEnd(object, found - sections.begin(), contents.bytes().size());
    return writePieces(path, {object, contents.bytes()});
  }
  // A source without kernels and device variables takes in no fat binary.
  if (llvm::StringRef(object).contains(kPlaceholder))
    fail("{}: it has no section for the fat binary", path);
}

// The argument by which a host half takes in device code, and what precedes the path in it.
std::pair<std::string*, std::string> deviceCodeArgumentOf(DriverJob& job) {
  for (size_t i = 1; i < job.argv.size(); ++i)
    if (const auto prefix = prefixOfDeviceCode(job.argv, i)) return {&job.argv[i], *prefix};
  return {};
}

class CommandCompile {
 public:
  CommandCompile(const Session& session, const CompileRequest& request)
      : session_(session),
        request_(request),
        temp_(session.keepTemps),
        plan_(planOf(session, request, temp_)),
        output_(request.output) {}

  Compiled run() {
    redirectOutput();
    addHalves();
    chooseId();
    const std::vector<SourceHalf*> independent = makeJobsIndependent();
    if (isSkipped()) return {.isSkipped = true};
    runUntilFailure(
        independent.size(), [&](size_t index) { return compile(*independent[index]); },
        session_.fanning());

    // As the driver does, this stops at the first job that fails.
    Compiled all{{0, plan_.warnings}};
    for (const DriverJob& each : plan_.jobs) {
      all.append(finish(each));
      // The driver adds its own report to a crash, or to the failure of another tool.
      if (all.status != 0 && (all.status != 1 || !each.isFrontEnd()))
        throw Refusal(Reason::ToolFailed, "{} failed", fileName(each.argv.front()));
      if (all.status != 0) return all;
    }
    provenance_.output = readFile(output_.path());
    if (!provenance_.sharedId.empty())
      writeFile(output_.path(), withOwnId(request_, provenance_.output, provenance_.sharedId));
    output_.commit();
    if (isTraced_) all.provenance = std::move(provenance_);
    return all;
  }

 private:
  struct SourceHalf {
    DriverJob* job;
    const DriverJob* link;
    BackEnd backEnd;
    std::string fatBinary;  // Compiled with a placeholder for this file, so that it need not wait.
    std::string depfile;    // What the job would write, in the place of a file of its own.
    bool hasLastDepfile = true;   // No later job replaces it.
    bool isPreprocessed = false;  // Its own depfile is that of the preprocessor.
    std::optional<Generated> result;
    std::string linkMessages;
    Strings files;  // All that it read.
  };

  void redirectOutput() {
    const std::string& output = request_.output;
    Strings& last = plan_.jobs.back().argv;
    if (plan_.jobs.back().output() == output)
      setValue(last, "-o", output_.path());
    else if (contains(last, "-output=" + output))
      replaceArgument(last, "-output=" + output, {"-output=" + output_.path()});
    else
      throw Refusal(Reason::UnusualSteps, "the compiler would not write {}", output);
  }

  void addHalves() {
    const std::string plugin = pluginFor(session_);
    for (DriverJob& each : plan_.jobs) {
      if (!each.isFrontEnd()) continue;
      if (each.argv.back() != request_.source)
        throw Refusal(Reason::UnusualSteps, "the compiler would compile {} too", each.argv.back());
      const DriverJob* link = plan_.linkOf(each);
      const bool hasPieces = link != nullptr && !contains(each.argv, "-mcode-object-version=4");
      BackEnd backEnd = backEndOf(
          session_, each.argv, {plugin, hasPieces ? PluginMode::SelfContained : PluginMode::Stock},
          absolutePath(request_.source));
      if (link != nullptr && contains(each.argv, "-emit-llvm-bc"))
        backEnd.linkTimeArgv = linkTimeCommand(session_, *link->link);
      halves_.push_back({&each, link, backEnd});
    }
    if (halves_.empty()) throw Refusal(Reason::UnusualSteps, "the compiler would run no front end");
    if (std::ranges::all_of(
            halves_, [](const SourceHalf& half) { return half.backEnd.refusal.has_value(); }))
      throw Refusal(*halves_.front().backEnd.refusal);
  }

  bool anyJobHas(std::string_view start) const {
    return std::ranges::any_of(
        plan_.jobs, [&](const DriverJob& job) { return !valuesAfter(job.argv, start).empty(); });
  }

  // Bitcode holds its source's path, and a compressed image would not show one.
  void chooseId() {
    const bool isChosen = !valuesAfter(plan_.arguments, "-cuid=").empty();
    const bool isRelocatable = anyJobHas("-fgpu-rdc");
    isTraced_ =
        valuesAfter(plan_.arguments, "-fuse-cuid").empty() &&
        std::ranges::none_of(halves_, [](auto& half) { return half.backEnd.refusal.has_value(); });
    const bool isShared = isTraced_ && !isChosen && !isRelocatable &&
                          halves_.back().job == &plan_.jobs.back() &&
                          contains(plan_.jobs.back().argv, "-emit-obj");
    isPacked_ = isRelocatable || anyJobHas("-compress") || anyJobHas("--compress");
    provenance_.holdsPaths = isPacked_;
    provenance_.holdsCommand = (!isChosen && !isShared) || anyJobHas("-record-command-line") ||
                               anyJobHas("-dwarf-debug-flags");
    for (SourceHalf& half : halves_) {
      addFrontEnd(provenance_, half.job->argv);
      for (std::string& argument : half.job->argv)
        if (isShared && argument.starts_with("-cuid=")) argument = kSharedId;
      if (isShared) provenance_.sharedId = SourceId(half.job->argv).suffix();
    }
  }

  std::string ownDepfile(const SourceHalf& half) const {
    return temp_.file(format("{}.d", &half - halves_.data()));
  }

  // Returns the halves that need no other job's output. Only a plain object shows where its
  // placeholder is, which rules out any kind of LTO.
  std::vector<SourceHalf*> makeJobsIndependent() {
    std::vector<SourceHalf*> independent;
    for (SourceHalf& half : halves_) {
      DriverJob& each = *half.job;
      if (const Strings depfiles = valuesOf(each.argv, "-dependency-file"); !depfiles.empty()) {
        if (depfiles.back() == "-")
          throw Refusal(Reason::UnusualCommand, "it writes to standard output");
        for (SourceHalf& earlier : halves_)
          earlier.hasLastDepfile &= earlier.depfile != depfiles.back();
        half.depfile = depfiles.back();
        setValue(each.argv, "-dependency-file", ownDepfile(half));
        writeFile(ownDepfile(half), "");
      }
      if (const auto [argument, prefix] = deviceCodeArgumentOf(each); argument != nullptr) {
        if (!contains(each.argv, "-emit-obj") || half.backEnd.refusal) continue;
        half.fatBinary = argument->substr(prefix.size());
        *argument = prefix + temp_.file("placeholder");
        writeFile(temp_.file("placeholder"), kPlaceholder);
      }
      independent.push_back(&half);
    }
    return independent;
  }

  bool isSkipped() {
    const bool isPlain =
        !isPacked_ && !anyJobHas("--build-id") && contains(halves_.back().job->argv, "-emit-obj");
    Preprocessed all{.texts = std::vector<Bytes>(halves_.size()), .search = provenance_.search};
    for (const SourceHalf& half : halves_) {
      const std::optional<FrontEndHabits> habits = habitsOf(half.job->argv, isPlain);
      if (!request_.skips || !isTraced_ || !habits) return false;
      all.habits = {true, all.habits.recordsPositions || habits->recordsPositions};
    }
    const Outcome outcome = runUntilFailure(halves_.size(), [&](size_t index) {
      SourceHalf& half = halves_[index];
      Strings argv = half.job->argv + Strings{"-E", "-dD"};
      const std::string text = temp_.file(format("{}.ii", index));
      setValue(argv, "-o", text);
      Outcome own = session_.execute({.command = {argv}, .label = {"preprocessor"}});
      half.isPreprocessed = own.status == 0;
      if (half.isPreprocessed) all.texts[index] = MappedFile(text).bytes();
      std::remove(text.c_str());
      return own;
    });
    if (outcome.status != 0 || !outcome.output.empty()) return false;
    for (const SourceHalf& half : halves_)
      if (!half.depfile.empty()) append(all.listed, parseDepfile(readFile(ownDepfile(half))));
    return request_.skips(all);
  }

  Outcome compile(SourceHalf& half) const {
    const DriverJob& job = *half.job;
    HalfJob own{job.argv, half.backEnd, request_.source, job.output(),
                !contains(job.argv, "-fcuda-is-device")};
    if (half.backEnd.refusal) return half.result.emplace(compileHalf(session_, own));
    const SourceId id(job.argv);
    const BuiltInHeader header(session_, request_, job.argv);
    const bool hidesId = provenance_.sharedId.empty();
    if (hidesId) append(own.argv, id.hidingFlags());
    // The last of these flags counts, and the user's own depfile may lack the system's headers.
    const bool listsAll =
        !half.depfile.empty() && !half.isPreprocessed && contains(job.argv, "-sys-header-deps");
    const std::string list = ownDepfile(half) + (listsAll ? "" : ".all");
    if (!listsAll) append(own.argv, {"-dependency-file", list, "-MT", "all", "-sys-header-deps"});
    if (!session_.hasFarm()) own.header = header.find();
    const Generated& result = half.result.emplace(compileHalf(session_, own));
    header.note(result);
    if (result.status == 0) half.files = own.header.sourceFiles(parseDepfile(readFile(list)));

    // With a precompiled header, clang lists that in the depfile, and the rest in another order.
    const bool lacksDepfile =
        !half.depfile.empty() && !half.isPreprocessed && (!listsAll || !own.header.flags.empty());
    if (lacksDepfile && (half.hasLastDepfile || result.status != 0)) {
      const Outcome listing = session_.execute({{job.argv + Strings{"-Eonly"}}});
      if (listing.status != 0 && result.status == 0)
        throw Refusal(Reason::ToolFailed, "the preprocessor failed");
    }
    if (result.status != 0) return result;
    if (!half.backEnd.linkTimeArgv.empty() && !result.merged)
      half.linkMessages = generateWithLld(session_, half.link->argv, result, job.output());
    if (hidesId) id.restore(session_, half.backEnd, job.output());
    return result;
  }

  // The depfile that stays is that of the last job to run. clang removes it if a header is missing.
  void leaveDepfile(const SourceHalf& half) {
    if (half.depfile.empty() || (!half.hasLastDepfile && half.result->status == 0)) return;
    if (!isFile(ownDepfile(half))) {
      if (isFile(half.depfile)) std::remove(half.depfile.c_str());
    } else if (const std::string text = readFile(ownDepfile(half)); !text.empty()) {
      writeFile(half.depfile, text);
      provenance_.depfile = {half.depfile, text};
    }
  }

  Outcome finish(const DriverJob& job) {
    for (SourceHalf& half : halves_) {
      if (half.job == &job) {
        if (!half.result) compile(half);
        leaveDepfile(half);
        append(provenance_.files, half.files);
        if (half.result->status == 0 && !half.fatBinary.empty())
          replacePlaceholder(job.output(), half.fatBinary);
        return *half.result;
      }
      if (half.link != &job) continue;
      Outcome outcome{0, half.linkMessages};
      outcome.append(half.result->merged ? linkPieces(*job.link) : session_.execute({{job.argv}}));
      if (outcome.status == 0) expectKernels(job.link->output, half.result->kernels);
      return outcome;
    }
    return session_.execute({{job.argv}});
  }

  Outcome linkPieces(const LldCommand& lld) const {
    const std::string& object = lld.inputs.front();
    sealObject(object);
    link(session_, {.arch = Target::ofElfFlags(elfHeaderOf(MappedFile(object).bytes()).flags).id(),
                    .inputs = {object},
                    .flags = lld.flags.only({Role::DeviceLinker}),
                    .output = lld.output});
    return {};
  }

  // Host code may register any kernel that the front end made.
  static void expectKernels(const std::string& image, const Strings& kernels) {
    const ElfFile file = readElf(image, MappedFile(image).bytes());
    const std::vector<std::string_view> names = file.defined();
    const std::set<std::string_view> defined(names.begin(), names.end());
    for (const std::string& kernel : kernels)
      if (!defined.contains(kernel + std::string(kDescriptorSuffix)))
        fail("the image lacks the kernel {}", demangle(kernel));
  }

  const Session& session_;
  const CompileRequest& request_;
  TempDir temp_;
  DriverPlan plan_;
  OutputFile output_;
  std::vector<SourceHalf> halves_;
  Provenance provenance_;
  bool isTraced_ = false;  // Whether that is complete.
  bool isPacked_ = false;  // Whether the device code is bitcode, or compressed.
};

}  // namespace

Compiled compileCommand(const Session& session, const CompileRequest& request) {
  if (!canBuildPlugin(session.toolchain()))
    throw Refusal(Reason::NoLlvmHeaders, "the compiler's LLVM headers are not installed");
  if (llvm::sys::fs::exists(request.output) && !isFile(request.output))
    throw Refusal(Reason::UnusualCommand, "{} is no regular file", request.output);
  expectAffordablePlugin(session);
  Compiled outcome = CommandCompile(session, request).run();
  if (outcome.status != 0) std::remove(request.output.c_str());
  return outcome;
}

}  // namespace fatlink::amdgpu
