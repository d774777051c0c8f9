// The launcher's compile. It runs the jobs that clang's driver would run, and leaves what they
// would leave. But the front ends all start at once, and what follows each goes through the store.
#include <llvm/Support/FileSystem.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <set>

#include "amdgpu/compile/driver_plan.h"
#include "amdgpu/compile/half.h"
#include "amdgpu/compile/link_time.h"
#include "amdgpu/compile/source_id.h"
#include "amdgpu/compile/stock_header.h"
#include "amdgpu/descriptor.h"
#include "amdgpu/object.h"
#include "amdgpu/steps.h"
#include "amdgpu/target.h"
#include "core/job_slots.h"
#include "support/argv.h"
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

// With a precompiled header, clang would list that in the depfile, and the rest in another order.
bool rewriteDepfile(const Session& session, const DriverJob& job) {
  const Strings files = valuesOf(job.argv, "-dependency-file");
  return files.empty() || files.back() == "/dev/null" ||
         session.attempt({job.argv + Strings{"-Eonly"}}, Output::Capture).status == 0;
}

// The argument by which a host half takes in device code, and what precedes the path in it.
std::pair<std::string*, std::string> deviceCodeArgumentOf(DriverJob& job) {
  const std::string packaged = "-fembed-offload-object=";
  for (size_t i = 1; i < job.argv.size(); ++i) {
    if (job.argv[i - 1] == "-fcuda-include-gpubinary") return {&job.argv[i], ""};
    if (job.argv[i].starts_with(packaged)) return {&job.argv[i], packaged};
  }
  return {};
}

class StockCompile {
 public:
  StockCompile(const Session& session, const StockJob& job)
      : session_(session),
        job_(job),
        temp_(session.keepTemps),
        plan_(planOf(session, job, temp_)),
        output_(job.output) {}

  Outcome run() {
    redirectOutput();
    addHalves();
    std::vector<SourceHalf*> independent = makeHalvesIndependent();
    std::atomic<size_t> firstFailure = independent.size();
    runInParallel(independent.size(), [&](size_t index) {
      if (index > firstFailure) return;
      compile(*independent[index]);
      if (independent[index]->result->outcome.status != 0) firstFailure = index;
    });

    // As the driver does, this stops at the first job that fails.
    Outcome all{0, plan_.warnings};
    for (const DriverJob& each : plan_.jobs) {
      const Outcome outcome = finish(each);
      // The driver adds its own report to a crash, or to the failure of another tool.
      if (outcome.status != 0 && (outcome.status != 1 || !each.isFrontEnd()))
        fail("{} failed", fileName(each.argv.front()));
      all = {outcome.status, all.output + outcome.output};
      if (all.status != 0) return all;
    }
    output_.commit();
    return all;
  }

 private:
  struct SourceHalf {
    DriverJob* job;
    const DriverJob* link;
    BackEnd backEnd;
    std::string fatBinary;  // Compiled with a placeholder for this file, so that it need not wait.
    std::optional<Generated> result;
    std::string linkMessages;
  };

  void redirectOutput() {
    Strings& last = plan_.jobs.back().argv;
    if (plan_.jobs.back().output() == job_.output)
      setValue(last, "-o", output_.path());
    else if (contains(last, "-output=" + job_.output))
      replaceArgument(last, "-output=" + job_.output, {"-output=" + output_.path()});
    else
      fail("the compiler would not write {}", job_.output);
  }

  void addHalves() {
    const std::string plugin = pluginFor(session_);
    for (DriverJob& each : plan_.jobs) {
      if (!each.isFrontEnd()) continue;
      if (each.argv.back() != job_.source)
        fail("the compiler would compile {} too", each.argv.back());
      const DriverJob* link = plan_.linkOf(each);
      const bool hasPieces = link != nullptr && !contains(each.argv, "-mcode-object-version=4");
      BackEnd backEnd =
          backEndOf(each.argv, {plugin, hasPieces ? PluginMode::SelfContained : PluginMode::Stock},
                    absolutePath(job_.source));
      if (link != nullptr && contains(each.argv, "-emit-llvm-bc"))
        backEnd.linkTimeArgv = linkTimeCommand(session_.toolchain(), *link->link);
      halves_.push_back({&each, link, backEnd});
    }
    if (std::ranges::none_of(halves_,
                             [](const SourceHalf& half) { return half.backEnd.isRepeatable(); }))
      fail("{}", halves_.empty() ? "the compiler would run no front end"
                                 : halves_.front().backEnd.refusal);
  }

  // Returns the halves that need no other job's output. Of those that write the depfile, the last
  // one's stays. Only a plain object shows where its placeholder is, which rules out any kind of
  // LTO.
  std::vector<SourceHalf*> makeHalvesIndependent() {
    std::vector<SourceHalf*> independent;
    DriverJob* writesDepfile = nullptr;
    const auto depfileOf = [](const DriverJob& of) {
      return valuesOf(of.argv, "-dependency-file").back();
    };
    for (SourceHalf& half : halves_) {
      DriverJob& each = *half.job;
      if (contains(each.argv, "-dependency-file")) {
        if (writesDepfile != nullptr && depfileOf(*writesDepfile) == depfileOf(each))
          setValue(writesDepfile->argv, "-dependency-file", "/dev/null");
        writesDepfile = &each;
      }
      if (const auto [argument, prefix] = deviceCodeArgumentOf(each); argument != nullptr) {
        if (!contains(each.argv, "-emit-obj") || !half.backEnd.isRepeatable()) continue;
        half.fatBinary = argument->substr(prefix.size());
        *argument = prefix + temp_.file("placeholder");
        writeFile(temp_.file("placeholder"), kPlaceholder);
      }
      independent.push_back(&half);
    }
    return independent;
  }

  void compile(SourceHalf& half) const {
    const DriverJob& job = *half.job;
    const BackEnd& backEnd = half.backEnd;
    if (!backEnd.isRepeatable()) {
      half.result = {session_.attempt({job.argv}, Output::Capture)};
      return;
    }
    const SourceId id(job.argv);
    const Command command{job.argv + backEnd.plugin.cc1Flags() + id.hidingFlags()};
    const StockHeader header(session_, job_, job.argv);
    half.result = generateWithHeader(session_, backEnd, command, header.find(), job.output());
    if (!half.result || !rewriteDepfile(session_, job)) {
      Dialogue dialogue(session_, command, Output::Capture);
      half.result = generate(session_, backEnd, dialogue, job.output());
    }
    header.note(half.result->outcome);
    if (half.result->outcome.status != 0) return;
    if (!backEnd.linkTimeArgv.empty() && !half.result->merged)
      half.linkMessages =
          generateWithLld(session_, backEnd, half.link->argv, *half.result, job.output());
    id.restore(session_, backEnd, job.output());
  }

  Outcome finish(const DriverJob& job) {
    for (SourceHalf& half : halves_) {
      if (half.job == &job) {
        if (!half.result) compile(half);
        if (half.result->outcome.status == 0 && !half.fatBinary.empty())
          replacePlaceholder(job.output(), half.fatBinary);
        return half.result->outcome;
      }
      if (half.link != &job) continue;
      Outcome outcome = half.result->merged ? linkPieces(*job.link)
                                            : session_.attempt({job.argv}, Output::Capture);
      if (outcome.status == 0) expectKernels(job.link->output, half.result->kernels);
      return {outcome.status, half.linkMessages + outcome.output};
    }
    return session_.attempt({job.argv}, Output::Capture);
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
  const StockJob& job_;
  TempDir temp_;
  DriverPlan plan_;
  OutputFile output_;
  std::vector<SourceHalf> halves_;
};

}  // namespace

Outcome stockCompile(const Session& session, const StockJob& job) {
  if (!canBuildPlugin(session.toolchain())) fail("the compiler's LLVM headers are not installed");
  if (llvm::sys::fs::exists(job.output) && !isFile(job.output))
    fail("{} is no regular file", job.output);
  Outcome outcome = StockCompile(session, job).run();
  if (outcome.status != 0) std::remove(job.output.c_str());
  return outcome;
}

}  // namespace fatlink::amdgpu
