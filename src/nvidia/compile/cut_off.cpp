#include "nvidia/compile/cut_off.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <set>

#include "core/store.h"
#include "nvidia/compile/line_markers.h"
#include "nvidia/elf.h"
#include "nvidia/ptx.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

// The clock of file times, which say when cicc's front end finished.
using FileClock = std::filesystem::file_time_type::clock;

// A look at the front end's output costs a second front end if it misses. That pays only if the
// front end is at most this part of cicc's time.
constexpr double kMaxFrontEndShare = 0.5;

constexpr llvm::StringRef kFileDirective = "\t.file\t";

uint64_t millisecondsBetween(FileClock::time_point start, FileClock::time_point end) {
  return std::max<int64_t>(
      0, std::chrono::duration_cast<std::chrono::milliseconds>(end - start).count());
}

Outcome replayOrRun(const Workspace& workspace, const Command& step, const ActionKey& key,
                    const Strings& outputs, const std::function<Outcome()>& run) {
  if (std::optional<Outcome> outcome = replay(workspace, step, key, outputs)) return *outcome;
  return runAndRecord(run, outputs, [&](const Outcome&) { return key; });
}

std::string valueOf(const Command& step, std::string_view flag) {
  return join(valuesOf(step.argv, flag), "");
}

bool hasAnyOf(const Command& step, std::string_view flags) {
  return std::ranges::any_of(split(flags, " "),
                             [&](const std::string& flag) { return contains(step.argv, flag); });
}

std::string inputOf(const Command& step) {
  return *std::ranges::find_if(
      step.argv.rbegin(), step.argv.rend(),
      [](const std::string& argument) { return argument.ends_with(".ii"); });
}

// cudafe++ ends its code by including the stubs, and cicc ends those with their registration.
void expectWholeOutputs(const Command& step, const std::string& code) {
  const std::string tool = fileName(step.argv.front());
  const bool isCicc = tool == "cicc";
  const std::string text = readFile(code);
  const bool makesPtx = isCicc && !hasAnyOf(step, "-lto --device-syntax-only");
  if (!llvm::StringRef(text).contains(isCicc ? "Binary(__nv_cudaEntityRegisterCallback)"
                                             : "#undef _NV_ANON_NAMESPACE") ||
      (makesPtx && !readPtx(MappedFile(valueOf(step, "-o")).bytes()).isWhole))
    fail("what {} wrote is cut short", tool);
}

using FrontEndRun = std::function<Outcome(const Command&)>;

// Runs `step` on stable lines if it may, or replays it. `code` is the C++ file that it writes.
Outcome runFrontEnd(const Workspace& workspace, const Command& step, bool needsPositions,
                    const std::string& code, Strings outputs, const FrontEndRun& run) {
  const std::string input = inputOf(step);
  const MappedFile source(input);
  const std::optional<StableLines> lines =
      needsPositions ? std::nullopt
                     : StableLines::of(source.bytes(), workspace.session.toolchain().includePath);
  Command stable = step;
  if (lines) {
    writeFile(input + ".stable.ii", lines->text());
    replaceArgument(stable.argv, input, {input + ".stable.ii"});
    setValue(stable.argv, "--orig_src_file_name", fileName(valueOf(step, "--orig_src_file_name")));
  }
  const bool makesId = contains(step.argv, "--gen_module_id_file");
  if (!needsPositions && !makesId) setValue(stable.argv, "--orig_src_path_name", "fatlink");

  const std::string moduleId = valueOf(step, "--module_id_file_name");
  ActionKey key = stepKey(workspace, "front end", stable.argv);
  key.add(lines ? std::string_view(lines->text()) : source.bytes());
  key.add(makesId ? "" : readFile(moduleId)).add(needsPositions ? absolutePath(".") : "");
  outputs.push_back(code);
  if (makesId) outputs.push_back(moduleId);

  Outcome outcome = replayOrRun(workspace, step, key, outputs, [&] {
    Outcome fresh = run(stable);
    if (fresh.status != 0) return fresh;
    expectWholeOutputs(step, code);
    writeFile(code, withoutScratch(workspace, readFile(code)));
    return fresh;
  });
  // Errors come from nvcc's own command, which also gets its chance if a shortcut is at fault.
  if (outcome.status > 0) return runStep(workspace, step);
  if (outcome.status == 0 && lines) {
    writeFile(code, lines->restoreCode(readFile(code)));
    outcome.output = lines->restoreMessages(outcome.output);
  }
  return outcome;
}

// The IR for LTO stands for the front end's output. It takes a run of its own: with -olto, which
// would write it on the way, cicc 13.0 makes other PTX.
//
// Returns a hash of the IR, then the front end's messages. Nothing if the front end fails.
std::optional<Strings> lookAtIr(const Workspace& workspace, Command step) {
  const std::string ir = valueOf(step, "-o") + ".ltoir";
  setValue(step.argv, "-o", ir);
  writeFile(ir + ".ii", withRoundLines(MappedFile(inputOf(step)).bytes()));
  replaceArgument(step.argv, inputOf(step), {ir + ".ii"});
  step.argv.emplace_back("-lto");
  // The IR names the working directory, so every build uses the same one.
  step.directory = "/";
  const Outcome outcome = runStep(workspace, step);
  if (outcome.status != 0 || !isFile(ir)) return std::nullopt;
  return Strings{hashOfBytes(MappedFile(ir).bytes()), outcome.output};
}

// The parts of the entry that a whole run of cicc leaves. The messages are the optimiser's alone.
// A source's first run has those of the front end too, and two further parts instead of a hash of
// its IR. The last three are packed.
enum WholeRun : uint8_t { Messages, Milliseconds, Ptx, Input, ModuleId };

ActionKey runKey(const Workspace& workspace, const Command& step, std::string_view kind) {
  return stepKey(workspace, kind, step.argv).add(keepsPositions(step) ? absolutePath(".") : "");
}

// `ir` is what lookAtIr() gave for the run's input.
void fileUnderIr(const Workspace& workspace, const Command& step, const Strings& ir, Strings run) {
  if (!run[Messages].starts_with(ir.back())) return;
  run[Messages].erase(0, ir.back().size());
  run.resize(Input);
  store().put(runKey(workspace, step, "optimiser").add(ir.front()), run);
}

// A clean build spends nothing on the IR. It is made from the stored input at the first edit.
void fileFirstRun(const Workspace& workspace, const Command& step) {
  const ActionKey key = runKey(workspace, step, "first run");
  const std::optional<Strings> run = store().find(key);
  if (!run || run->empty()) return;
  Command earlier = step;
  const std::string input = valueOf(step, "-o") + ".earlier.ii";
  replaceArgument(earlier.argv, inputOf(step), {input});
  for (const char* flag :
       {"--module_id_file_name", "--gen_c_file_name", "--stub_file_name", "--gen_device_file_name"})
    setValue(earlier.argv, flag, input + flag);
  unpackFile(run->at(Input), input);
  unpackFile(run->at(ModuleId), valueOf(earlier, "--module_id_file_name"));
  if (const std::optional<Strings> ir = lookAtIr(workspace, earlier))
    fileUnderIr(workspace, step, *ir, *run);
  store().put(key, {});
}

std::optional<Strings> findRunWithIr(const Workspace& workspace, const Command& step,
                                     const Strings& ir) {
  const ActionKey key = runKey(workspace, step, "optimiser").add(ir.front());
  if (std::optional<Strings> run = store().find(key)) return run;
  fileFirstRun(workspace, step);
  return store().find(key);
}

Outcome optimiseUnlessKnown(const Workspace& workspace, const Command& step) {
  const std::string ptx = valueOf(step, "-o");
  const ActionKey paysKey = stepKey(workspace, "front end is quick", step.argv);
  FileClock::time_point start = FileClock::now();
  // This run of the front end also writes the stubs.
  const std::optional<Strings> ir =
      store().find(paysKey) == Strings{"yes"} ? lookAtIr(workspace, step) : std::nullopt;
  if (const std::optional<Strings> run = ir ? findRunWithIr(workspace, step, *ir) : std::nullopt) {
    unpackFile(run->at(Ptx), ptx);
    const uint64_t whole = std::stoull(run->at(Milliseconds));
    store().count(Counter::MillisecondsSaved,
                  whole - std::min(whole, millisecondsBetween(start, FileClock::now())));
    return {0, ir->back() + run->at(Messages)};
  }

  start = FileClock::now();
  Outcome outcome = runStep(workspace, step);
  const uint64_t whole = millisecondsBetween(start, FileClock::now());
  if (outcome.status != 0) return outcome;
  // Some flag asked for line information after all. Failing leads to a run on the real lines.
  if (!keepsPositions(step) && llvm::StringRef(MappedFile(ptx).bytes()).contains(kFileDirective))
    return {1, ""};

  // The front end closes this file as it finishes.
  std::error_code error;
  const auto parsed = std::filesystem::last_write_time(valueOf(step, "--gen_c_file_name"), error);
  const bool pays = !error && millisecondsBetween(start, parsed) < kMaxFrontEndShare * whole;
  store().put(paysKey, {pays ? "yes" : "no"});
  // lookAtIr() gives local variables other names, so it cannot vouch for PTX that holds one.
  if (!pays || llvm::StringRef(MappedFile(ptx).bytes()).contains("__cuda_local_var_"))
    return outcome;
  const Strings run{outcome.output, std::to_string(whole), packFile(ptx)};
  if (ir)
    fileUnderIr(workspace, step, *ir, run);
  else
    store().put(
        runKey(workspace, step, "first run"),
        run + Strings{packFile(inputOf(step)), packFile(valueOf(step, "--module_id_file_name"))});
  return outcome;
}

void expectEveryKernel(std::string_view ptx, const std::string& cubin) {
  const std::string bytes = readFile(cubin);
  expectBareCubin(bytes, "what ptxas wrote");
  const ElfFile file = readElf("what ptxas wrote", {bytes, nullptr});
  std::set<std::string_view> defined;
  for (const Symbol& symbol : file.symbols)
    if (symbol.isDefined()) defined.insert(symbol.name);
  for (const PtxFunction& function : readPtx(ptx).functions)
    if (function.isKernel && !defined.contains(function.symbol))
      fail("what ptxas wrote lacks the kernel {}", demangle(function.symbol));
}

}  // namespace

Outcome runCudafe(const Workspace& workspace, const Command& step) {
  if (!workspace.reuses) return runStep(workspace, step);
  return runFrontEnd(workspace, step, false, valueOf(step, "--gen_c_file_name"), {},
                     std::bind_front(runStep, workspace));
}

Outcome runCiccFrontEnd(const Workspace& workspace, const Command& step) {
  if (!workspace.reuses) return runStep(workspace, step);
  return runFrontEnd(workspace, step, false, valueOf(step, "--stub_file_name"), {},
                     std::bind_front(runStep, workspace));
}

Outcome runCicc(const Workspace& workspace, const Command& step) {
  // -show-src copies lines of the original files into the PTX.
  if (!workspace.reuses || contains(step.argv, "-show-src")) return runStep(workspace, step);
  const bool optimises = !hasAnyOf(step, "-g --device-debug -lto -olto");
  return runFrontEnd(workspace, step, keepsPositions(step), valueOf(step, "--stub_file_name"),
                     valuesOf(step.argv, "-o") + valuesOf(step.argv, "-olto"),
                     std::bind_front(optimises ? optimiseUnlessKnown : runStep, workspace));
}

Outcome runPtxas(const Workspace& workspace, const Command& step) {
  if (!workspace.reuses) return runStep(workspace, step);
  const MappedFile file(*std::ranges::find_if(
      step.argv, [](const std::string& argument) { return argument.ends_with(".ptx"); }));
  const llvm::StringRef ptx = file.bytes();
  ActionKey key = stepKey(workspace, "ptxas", step.argv).add(file.bytes());
  // With line information, ptxas records the time and size of each file that the PTX names.
  for (size_t at = ptx.find(kFileDirective); at != llvm::StringRef::npos;
       at = ptx.find(kFileDirective, at + 1))
    key.add(statusOf(ptx.substr(at).split('"').second.split('"').first.str()));

  Counter counter = Counter::KernelsReused;
  Outcome outcome = replayOrRun(workspace, step, key, valuesOf(step.argv, "-o"), [&] {
    counter = Counter::KernelsCompiled;
    Outcome fresh = runStep(workspace, step);
    if (fresh.status == 0 && valuesAfter(step.argv, "--entry").empty() &&
        !contains(step.argv, "-e"))
      expectEveryKernel(ptx, valueOf(step, "-o"));
    return fresh;
  });
  store().count(counter, ptx.count(".entry "));
  return outcome;
}

bool keepsPositions(const Command& cicc) {
  return hasAnyOf(cicc, "-g --device-debug -generate-line-info -lto -olto");
}

}  // namespace fatlink::nvidia
