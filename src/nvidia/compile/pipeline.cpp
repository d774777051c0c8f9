#include "nvidia/compile/pipeline.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include "action/explanation.h"
#include "action/farm.h"
#include "admission/job_slots.h"
#include "elf/reader.h"
#include "nvidia/compile/file_stamps.h"
#include "nvidia/compile/front_end.h"
#include "nvidia/compile/module_id.h"
#include "nvidia/compile/ptxas_threads.h"
#include "nvidia/elf.h"
#include "nvidia/ptx.h"
#include "nvidia/whole_program.h"
#include "support/argv.h"
#include "support/depfile.h"

namespace fatlink::nvidia {
namespace {

// The stubs register a kernel as __cudaRegisterEntry(handle, function, NAME, threads). The
// other arguments may have commas of their own.
void expectRegisteredKernels(std::string_view stubs, const PtxModule& ptx) {
  std::set<std::string_view> kernels;
  for (const PtxFunction& function : ptx.functions) kernels.insert(function.symbol);
  for (const llvm::StringRef call : llvm::drop_begin(llvm::split(stubs, "__cudaRegisterEntry("))) {
    const llvm::StringRef arguments = call.split(';').first;
    if (llvm::none_of(llvm::split(arguments, ','),
                      [&](llvm::StringRef part) { return kernels.contains(part.trim()); }))
      throw Refusal(Reason::ToolFailed, "the PTX lacks a kernel that the host registers");
  }
}

void expectEveryKernel(const PtxModule& ptx, std::string_view cubin) {
  expectBareCubin(cubin, "what ptxas wrote");
  std::set<std::string_view> defined;
  for (const Symbol& symbol : readElf("what ptxas wrote", {cubin, nullptr}).symbols)
    if (symbol.isDefined()) defined.insert(symbol.name);
  for (const PtxFunction& function : ptx.functions)
    if (function.isKernel && !defined.contains(function.symbol))
      throw Refusal(Reason::ToolFailed, "what ptxas wrote lacks the kernel {}",
                    demangle(function.symbol));
}

// The stamps change the PTX, so the cubin must not show its text. With debug information it holds
// that text, and if it is to be linked, it names a section after the text's hash.
std::optional<Result> sendWithStamps(const Session& session, Action ptxas,
                                     const FileStamps& stamps) {
  const Strings& argv = ptxas.command.argv;
  const auto isAmongFlags = [&](const std::string& flag) { return contains(argv, flag); };
  ptxas.cutOff = CutOff::None;
  if (!session.hasFarm() || !isWorthSending(ptxas) || !isAmongFlags("--generate-line-info") ||
      std::ranges::any_of(split("-g --device-debug --compile-only --extensible-whole-program", " "),
                          isAmongFlags))
    return std::nullopt;
  ptxas.inputs.at(0).contents = FileStamps::spelledIn(ptxas.inputs.at(0).contents);
  std::optional<Result> result = runOnFarm(session, ptxas);
  if (!result) return std::nullopt;
  std::string cubin = result->outputs[outputAfter(ptxas, "-o")];
  const bool isAlike = stamps.hide(cubin) && !llvm::StringRef(cubin).contains("debug_ptx_txt.");
  return isAlike ? std::move(result) : std::nullopt;
}

Result runPtxas(const Workspace& workspace, Command step, llvm::StringRef text,
                const PtxModule& ptx, bool mayBeWholeProgram) {
  const std::optional<std::string> whole =
      mayBeWholeProgram && contains(step.argv, "-o") ? asWholeProgram(text, ptx) : std::nullopt;
  if (whole) {
    replaceArgument(step.argv, "--compile-only", {"--extensible-whole-program"});
    replaceArgument(step.argv, workspace.file("unit.ptx"), {workspace.file("whole.unit.ptx")});
    writeFile(workspace.file("whole.unit.ptx"), *whole);
  }
  if (workspace.refusal) return runAsItIs(workspace, step);
  Action action = actionOf(workspace, step);
  action.kernels = std::ranges::count(ptx.functions, true, &PtxFunction::isKernel);
  // For a virtual architecture it only checks the PTX, and -e leaves kernels out.
  const bool makesAll = contains(step.argv, "-o") && valuesAfter(step.argv, "--entry").empty() &&
                        !contains(step.argv, "-e");
  const FileStamps stamps(text);
  const auto assemble = [&] {
    std::optional<Result> sent = action.cutOff == CutOff::FileTimes
                                     ? sendWithStamps(workspace.session, action, stamps)
                                     : std::nullopt;
    Result fresh = sent ? std::move(*sent) : executePtxas(workspace.session, action, ptx);
    if (fresh.status == 0 && makesAll)
      expectEveryKernel(ptx, fresh.outputs[outputAfter(action, "-o")]);
    return fresh;
  };
  if (stamps.isEmpty() || !contains(step.argv, "-o"))
    return deliver(workspace, action, workspace.session.run(action, assemble));

  action.cutOff = CutOff::FileTimes;
  action.digest = stamps.digest();
  if (stamps.hasRelativePath()) action.command.directory = absolutePath(".");
  const size_t cubin = outputAfter(action, "-o");
  ActionCache& cache = *workspace.session.cache;
  if (std::optional<Result> known = workspace.session.find(action)) {
    stamps.restore(known->outputs[cubin]);
    return deliver(workspace, action, *known);
  }
  const Result fresh = assemble();
  if (Result kept = fresh; fresh.status == 0 && stamps.hide(kept.outputs[cubin]))
    cache.keep(action, kept);
  else if (fresh.status == 0)
    cache.tally().note(Refusal(Reason::ReadsFiles, "ptxas has recorded another time of a source"));
  return deliver(workspace, action, fresh);
}

// Without the numbers that count from the start of the module, and without line information.
std::string hashOfFunction(llvm::StringRef text) {
  std::string code;
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    if (line.starts_with("\t.loc\t") || line.starts_with("$L__tmp") || line.starts_with("$L__func"))
      continue;
    llvm::StringRef rest = line.split("//").first;
    for (const llvm::StringRef counter : {"$L__BB", "__local_depot", "prototype_", "$str$"}) {
      if (!rest.contains(counter)) continue;
      code += rest.split(counter).first;
      rest = rest.split(counter).second.drop_while(llvm::isDigit);
    }
    code += rest;
  }
  return hashOfBytes(code);
}

// `last` is the step that makes the architecture's code: ptxas, or cicc if there is none.
void explainCompile(const Workspace& workspace, const Command& cicc, const Command& last,
                    std::string_view text, const PtxModule& ptx, bool ranCicc, bool ranLast) {
  if (workspace.refusal) return;
  const Action both{.command = {workspace.flagsToExplain(cicc.argv + last.argv)},
                    .tool = digestOfTool(workspace.session, cicc.argv.front())};
  Explanation explanation(workspace.session,
                          format("{} for {}", absolutePath(workspace.source), archOfStep(last)),
                          both, hashOfBytes(text));
  Strings hashes;
  if (ranLast) {
    for (const PtxFunction& function : ptx.functions)
      hashes.push_back(hashOfFunction(function.text));
    explanation.setParts(hashes);
  }
  Strings changed;
  for (size_t i = 0; Explanation::isWanted() && i < hashes.size(); ++i)
    if (!explanation.lastHad(hashes[i])) changed.push_back(demangle(ptx.functions[i].symbol));
  const std::string& common = explanation.commonReason();
  if (ranLast && common.empty() && !changed.empty())
    explanation.say("all of it", "new or changed code in " + fewOf(changed));
  else if (ranLast)
    explanation.sayOfWhole("a variable, a line number or the set of functions changed");
  else if (ranCicc)
    explanation.say("its PTX",
                    common.empty() ? "its source changed, but no kernel is new" : common);
}

// cicc for one virtual architecture, then ptxas for each real one that is made from its PTX.
Outcome compileArchitecture(const Workspace& workspace, const Stages& stages, Command cicc) {
  const std::string path = valuesOf(cicc.argv, "-o").back();
  const std::string stubs = valuesOf(cicc.argv, "--stub_file_name").at(0);
  // Debug information and the IR for LTO hold names in forms of their own.
  std::optional<IdPlaceholder> id;
  if (stages.hidesModuleId && !keepsPositions(cicc) && stages.cudafe.empty()) {
    const std::string name = valuesOf(cicc.argv, "--orig_src_file_name").at(0);
    id.emplace(workspace.unitId);
    setValue(cicc.argv, "--orig_src_file_name", replaceAll(name, workspace.unitId, id->text()));
  } else if (stages.hidesModuleId && !keepsPositions(cicc)) {
    id.emplace(readFile(valuesOf(cicc.argv, "--module_id_file_name").at(0)));
    setValue(cicc.argv, "--module_id_file_name", path + ".id");
    writeFile(path + ".id", id->text());
  }
  Result outcome = runCicc(workspace, cicc);
  bool isRestored = true;
  if (outcome.status == 0 && path.ends_with(".ptx") && !stopsAtStubs(cicc)) {
    const std::string text = readFile(path);
    const PtxModule ptx = readPtx(text);
    if (!stages.host.empty()) expectRegisteredKernels(readFile(stubs), ptx);
    const bool ranCicc = !outcome.isReused;
    const auto readsPtx = [&](const Command& ptxas) { return contains(ptxas.argv, path); };
    if (std::ranges::none_of(stages.ptxas, readsPtx))
      explainCompile(workspace, cicc, cicc, text, ptx, ranCicc, ranCicc);
    for (const Command& ptxas : stages.ptxas) {
      if (outcome.status != 0 || !readsPtx(ptxas)) continue;
      const Result assembled = runPtxas(workspace, ptxas, text, ptx, stages.mayBeWholeProgram);
      outcome.append(assembled);
      explainCompile(workspace, cicc, ptxas, text, ptx, ranCicc, !assembled.isReused);
      for (const std::string& cubin : valuesOf(ptxas.argv, "-o"))
        if (outcome.status == 0 && id) isRestored &= id->restoreCubin(cubin);
    }
  }
  if (!id) return outcome;
  if (outcome.status == 0 && !(isRestored && id->restoreSource(path) && id->restoreSource(stubs)))
    throw Refusal(Reason::IdInCode, "the device code holds its module id as data");
  outcome.output = id->restoreText(outcome.output);
  return outcome;
}

// The host compiler would read a forced include again, after the preprocessor's text.
bool isSkipped(const Workspace& workspace, const Stages& stages) {
  if (!stages.skips || workspace.refusal || workspace.provenance->holdsTimes) return false;
  for (const Command& step : stages.host)
    if (asksForWarningOfUse(join(step.argv, " ")) || !valuesAfter(step.argv, "-include").empty() ||
        !valuesAfter(step.argv, "--include").empty())
      return false;
  Preprocessed preprocessed{.search = workspace.provenance->search};
  for (const Command& step : stages.preprocess) {
    preprocessed.texts.push_back(MappedFile(valuesOf(step.argv, "-o").back()).bytes());
    for (const std::string& depfile : valuesOf(step.argv, "-MF"))
      append(preprocessed.listed, parseDepfile(readFile(depfile)));
  }
  if (!stages.skips(preprocessed)) return false;
  for (const std::vector<Command>* stage :
       {&stages.cudafe, &stages.cicc, &stages.ptxas, &stages.host})
    for (const Command& step : *stage) workspace.session.noteSpared(step.argv);
  return true;
}

}  // namespace

Stages::Stages(const std::vector<Command>& steps) {
  for (const Command& step : steps) {
    const std::string tool = fileName(step.argv.front());
    std::vector<Command>* stage = tool == "cudafe++"          ? &cudafe
                                  : tool == "cicc"            ? &cicc
                                  : tool == "ptxas"           ? &ptxas
                                  : tool == "fatbinary"       ? &fatbinary
                                  : contains(step.argv, "-E") ? &preprocess
                                  : contains(step.argv, "-c") ? &host
                                                              : nullptr;
    if (stage == nullptr)
      throw Refusal(Reason::UnusualSteps, "nvcc would run {}", step.argv.front());
    stage->push_back(step);
  }
  // cudafe++ makes the module id, if it runs at all, and each cicc reads it.
  for (Command& step : cudafe)
    if (!contains(step.argv, "--gen_module_id_file"))
      step.argv.insert(step.argv.begin() + 1, "--gen_module_id_file");
  for (Command& step : cicc)
    if (!cudafe.empty()) replaceArgument(step.argv, "--gen_module_id_file", {});
}

void nameFilesByArchitecture(const Workspace& workspace, std::vector<Command>& steps) {
  static const llvm::Regex kName(R"(^(.*)\.(cpp1\.ii|cudafe1\.(c|gpu|stub\.c)|ptx|ltoir|cubin)$)");
  static const llvm::Regex kArchitecture(R"((\.compute_[0-9a-z]+)?(\.sm_[0-9a-z]+)?$)");
  std::map<std::string, std::string> names;
  for (const Command& step : steps) {
    std::string tag = archOfStep(step);
    for (const std::string& word : tag.empty() ? Strings() : step.argv) {
      llvm::SmallVector<llvm::StringRef> parts;
      const std::string name = workspace.withoutScratch(word);
      if (name == word || !kName.match(name, &parts)) continue;
      // ptxas names its PTX first, and may make one processor's code of several.
      if (const auto ptx = names.find(name); ptx != names.end())
        tag = format("{}.{}",
                     llvm::StringRef(ptx->second).rsplit('.').first.rsplit('.').second.str(), tag);
      else
        names[name] = format("{}.{}.{}", kArchitecture.sub("", parts[1]), tag, parts[2].str());
    }
  }
  for (Command& step : steps)
    for (std::string& word : step.argv)
      for (const auto& [name, renamed] : names)
        if (word == name || word.ends_with(workspace.file(name))) {
          word.replace(word.size() - name.size(), name.size(), renamed);
          break;
        }
}

Compiled runStages(const Workspace& workspace, const Stages& stages) {
  const bool dryRun = workspace.session.dryRun;
  if (workspace.refusal) workspace.session.tally().note(*workspace.refusal);
  Compiled all;
  const auto run = [&](const std::vector<Command>& steps,
                       const std::function<Outcome(const Command&)>& runOne) {
    if (all.status != 0 || steps.empty()) return;
    all.append(runUntilFailure(
        steps.size(),
        [&](size_t i) {
          return dryRun ? Outcome(workspace.session.execute({steps[i]})) : runOne(steps[i]);
        },
        &steps == &stages.preprocess ? Fanning::OnFreeSlots : workspace.session.fanning()));
  };
  run(stages.preprocess, [&](const Command& step) { return runOnHost(workspace, step); });
  if (all.status == 0 && !dryRun) {
    for (const Command& step : stages.preprocess) noteReading(workspace, step);
    for (const Command& step : stages.cicc) {
      if (stopsAtStubs(step)) continue;
      workspace.provenance->holdsDirectory |= keepsDirectory(step);
      workspace.provenance->holdsTimes = workspace.provenance->holdsPaths |= keepsPositions(step);
    }
    if (all.output.empty() && isSkipped(workspace, stages)) return {.isSkipped = true};
    stages.afterPreprocessing();
  }
  run(stages.cudafe, std::bind_front(runCudafe, workspace));
  // Without cudafe++, the first cicc makes the module id for the others.
  const auto others = stages.cicc.begin() + (stages.cudafe.empty() && !stages.cicc.empty() ? 1 : 0);
  for (const std::vector<Command>& part :
       {std::vector(stages.cicc.begin(), others), std::vector(others, stages.cicc.end())})
    run(part, std::bind_front(compileArchitecture, workspace, std::cref(stages)));
  if (dryRun) run(stages.ptxas, {});
  for (const Command& step : stages.cicc)
    if (const std::string ptx = valuesOf(step.argv, "-o").back(); isFile(ptx))
      workspace.provenance->holdsCounts |= namesLocalVariable(MappedFile(ptx).bytes());
  // They are most of the temporary space, and the host compiler is about to need as much again.
  if (!dryRun && !workspace.session.keepTemps && !stages.cicc.empty())
    for (const Command& step : stages.preprocess)
      std::remove(valuesOf(step.argv, "-o").back().c_str());
  run(stages.fatbinary, std::bind_front(runAsItIs, workspace));
  run(stages.host, stages.compileHost);
  return all;
}

}  // namespace fatlink::nvidia
