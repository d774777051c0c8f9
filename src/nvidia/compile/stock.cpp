// Compiles a source as `nvcc -c` or `nvcc -dc` does, by running the steps that nvcc lists. Whatever
// those steps do not cover is left to nvcc.
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <set>

#include "core/job_slots.h"
#include "nvidia/compile/cut_off.h"
#include "nvidia/compile/host_object.h"
#include "nvidia/compile/line_markers.h"
#include "nvidia/compile/module_id.h"
#include "nvidia/known_flags.h"
#include "nvidia/nvcc.h"
#include "nvidia/ptx.h"
#include "nvidia/steps.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

struct StockSteps {
  std::vector<Command> preprocess, cudafe, cicc, ptxas, fatbinary, host;
  std::string depfile;
  Flags flags;          // All that nvcc itself got, with those of a wrapper and of the environment.
  std::string remarks;  // What nvcc itself said, such as that an architecture is deprecated.
};

// nvcc hands each step to a shell. This says whether the shell would only split it and remove
// quotes, as splitArguments() does.
bool isPlainForShell(llvm::StringRef line) {
  line.consume_front("\"$CICC_PATH/cicc\"");
  if (line.contains(" \"\" ") || line.contains(" '' ")) return false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '\\') {
      if (quote == '\'' || ++i == line.size()) return false;
      if (quote == '"' && !llvm::StringRef("\"\\$`").contains(line[i])) return false;
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != '\'' &&
               llvm::StringRef(quote == 0 ? "$`;&|<>()*?[{~#" : "$`").contains(c)) {
      return false;
    }
  }
  return quote == 0;
}

// The host compiler would name a further file after one of nvcc's temporary ones.
void expectKnownFlags(const Toolchain& toolchain, const Flags& flags) {
  Flags refused = flags.only({Role::Unsupported, Role::OtherAction});
  refused.add(hostFlagsIn(flags).only(
      {Role::Depfile, Role::SideFile, Role::Unsupported, Role::OtherAction}));
  if (!refused.empty()) fail("{} is for the compiler alone", refused.front().argv.front());
  if (const std::string unknown = firstUnknownNvccFlag(toolchain, flags); !unknown.empty())
    fail("fatlink does not know all that {} does", unknown);
}

std::vector<Command>* groupOf(StockSteps& steps, const Command& step) {
  const std::string tool = fileName(step.argv.front());
  if (tool == "cudafe++") return &steps.cudafe;
  if (tool == "cicc") return &steps.cicc;
  if (tool == "ptxas") return &steps.ptxas;
  if (tool == "fatbinary") return &steps.fatbinary;
  if (contains(step.argv, "-E")) return &steps.preprocess;
  return contains(step.argv, "-c") ? &steps.host : nullptr;
}

StockSteps listSteps(const Toolchain& toolchain, const StockJob& job, const std::string& scratch) {
  // With --threads, nvcc would list redirections too. Free job slots take its place.
  Strings arguments = job.arguments;
  for (const Flag& flag : job.flags)
    if (const auto place = std::ranges::search(arguments, flag.argv); flag.name() == "-t")
      arguments.erase(place.begin(), place.end());
  const Strings question{"--dryrun", "--keep", "--keep-dir", std::string(kPipelineDirectory)};
  Answer answer = askNvcc({Strings{toolchain.compiler} + arguments + question});
  expectPlainWrapper(toolchain, answer);

  for (const std::string& own : question)
    if (const auto place = std::ranges::find(answer.arguments, own);
        place != answer.arguments.end())
      answer.arguments.erase(place);
  StockSteps steps{.flags =
                       withFlagsOfEnvironment(toolchain, nvccFlagTable().parse(answer.arguments))};
  expectKnownFlags(toolchain, steps.flags);
  for (const std::string& text : split(answer.output, "\n")) {
    llvm::StringRef line = text;
    if (!line.consume_front("#$ "))
      steps.remarks += text + "\n";
    else if (line.consume_front("-- Filter Dependencies -- > "))
      steps.depfile = line;
    else if (line.find(' ') < line.find('=') && !isPlainForShell(line))
      fail("nvcc would have a shell expand one of its steps");
  }
  for (const Command& step : parsePipeline(toolchain.compiler, answer.output, scratch).steps) {
    std::vector<Command>* group = groupOf(steps, step);
    if (group == nullptr) fail("nvcc would run {}", step.argv.front());
    group->push_back(step);
  }
  if (steps.cudafe.size() != 1 || steps.fatbinary.size() != 1 || steps.host.size() != 1 ||
      steps.preprocess.size() != steps.cicc.size() + 1)
    fail("nvcc's steps are not the usual ones");
  return steps;
}

// nvcc reads the dependencies from the line markers too, and escapes only spaces.
void writeNvccDepfile(const StockSteps& steps, const StockJob& job) {
  Strings targets{job.output};
  Strings names;
  for (const Flag& flag : steps.flags.only({Role::Depfile})) {
    names.push_back(flag.name());
    if (flag.name() == "-MT") targets.push_back(flag.value);
  }
  std::string rule = format("{} : {}", targets.back(), replaceAll(job.source, " ", "\\ "));
  std::string phony;
  std::set<std::string> seen{job.source};
  for (const Command& step : steps.preprocess)
    for (const std::string& file :
         includedFiles(MappedFile(step.argv.back()).bytes(), !contains(names, "-MMD"))) {
      if (!seen.insert(file).second) continue;
      rule += " \\\n    " + replaceAll(file, " ", "\\ ");
      phony += format("\n{}:\n", replaceAll(file, " ", "\\ "));
    }
  OutputFile file(steps.depfile);
  writePieces(file.path(), {rule, "\n", contains(names, "-MP") ? phony : ""});
  file.commit();
}

// Runs one stage on the free job slots, and returns whether it succeeded. As with nvcc, messages
// come in the order of the steps and end with the first failure.
bool runStage(const std::vector<Command>& steps, const std::function<Outcome(const Command&)>& run,
              Outcome& all) {
  std::vector<Outcome> outcomes(steps.size());
  std::atomic<size_t> firstFailure = steps.size();
  runInParallel(steps.size(), [&](size_t i) {
    if (i > firstFailure) return;
    outcomes[i] = run(steps[i]);
    if (outcomes[i].status != 0) firstFailure = std::min(firstFailure.load(), i);
  });
  for (size_t i = 0; i < steps.size() && all.status == 0; ++i) {
    if (outcomes[i].status < 0) fail("{} crashed or was killed", fileName(steps[i].argv.front()));
    all = {outcomes[i].status, all.output + outcomes[i].output};
  }
  return all.status == 0;
}

// The stubs register a kernel as __cudaRegisterEntry(handle, function, NAME, threads). The
// other arguments may have commas of their own.
void expectRegisteredKernels(const std::string& stubFile, const std::string& ptxFile) {
  const std::string text = readFile(ptxFile);
  std::set<std::string_view> kernels;
  for (const PtxFunction& function : readPtx(text).functions) kernels.insert(function.symbol);
  const std::string stubs = readFile(stubFile);
  for (const llvm::StringRef call : llvm::drop_begin(llvm::split(stubs, "__cudaRegisterEntry("))) {
    const llvm::StringRef arguments = call.split(';').first;
    if (llvm::none_of(llvm::split(arguments, ','),
                      [&](llvm::StringRef part) { return kernels.contains(part.trim()); }))
      fail("the PTX lacks a kernel that the host registers");
  }
}

// cicc for one virtual architecture, then ptxas for each real one that is made from its PTX.
Outcome compileArchitecture(const Workspace& workspace, const StockSteps& steps,
                            const IdPlaceholder& id, Command cicc) {
  const std::string ptx = valuesOf(cicc.argv, "-o").back();
  const std::string stubs = valuesOf(cicc.argv, "--stub_file_name").at(0);
  // Debug information and the IR for LTO hold names in forms of their own.
  const bool sharesId = !keepsPositions(cicc);
  if (sharesId) {
    setValue(cicc.argv, "--module_id_file_name", ptx + ".id");
    writeFile(ptx + ".id", id.text());
  }
  Outcome outcome = runCicc(workspace, cicc);
  if (outcome.status == 0 && ptx.ends_with(".ptx")) expectRegisteredKernels(stubs, ptx);
  bool isRestored = true;
  for (const Command& ptxas : steps.ptxas) {
    if (outcome.status != 0 || !contains(ptxas.argv, ptx)) continue;
    const Outcome assembled = runPtxas(workspace, ptxas);
    outcome = {assembled.status, outcome.output + assembled.output};
    if (outcome.status == 0 && sharesId)
      isRestored &= id.restoreCubin(valuesOf(ptxas.argv, "-o").back());
  }
  if (outcome.status == 0 && sharesId &&
      !(isRestored && id.restoreSource(ptx) && id.restoreSource(stubs)))
    fail("the device code holds its module id as data");
  return {outcome.status, id.restoreText(outcome.output)};
}

}  // namespace

Outcome stockCompile(const Session& session, const StockJob& job) {
  const TempDir scratch(session.keepTemps);
  StockSteps steps = listSteps(session.toolchain(), job, scratch.path());
  const Workspace workspace{session, scratch.path()};
  const auto run = std::bind_front(runStep, workspace);
  Outcome all{0, steps.remarks};
  if (!runStage(steps.preprocess, run, all)) return all;
  if (!steps.depfile.empty()) writeNvccDepfile(steps, job);

  for (Command& cicc : steps.cicc) replaceArgument(cicc.argv, "--gen_module_id_file", {});
  Command& cudafe = steps.cudafe.front();
  const std::string idFile =
      prepareModuleId(cudafe, session.toolchain(), job, MappedFile(cudafe.argv.back()).bytes());
  if (!runStage(steps.cudafe, std::bind_front(runCudafe, workspace), all)) return all;
  const IdPlaceholder id(readFile(idFile));
  const auto compileHost = [&](const Command& step) {
    return compileHostObject(workspace, step, steps.fatbinary.front());
  };
  if (runStage(steps.cicc, std::bind_front(compileArchitecture, workspace, steps, id), all) &&
      runStage(steps.fatbinary, run, all))
    runStage(steps.host, compileHost, all);
  return all;
}

}  // namespace fatlink::nvidia
