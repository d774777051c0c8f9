#include "nvidia/plan.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <cstdio>

#include "nvidia/words.h"
#include "support/error.h"
#include "support/files.h"
#include "support/freshness.h"

namespace fatlink::nvidia {
namespace {

constexpr std::string_view kPlanLine = "#$ ";

std::string variableOf(const Plan& plan, const std::string& name) {
  const Strings values = valuesAfter(plan.variables, name + "=");
  return values.empty() ? "" : values.back();
}

// Most of nvcc's variables are for nvcc alone.
Command commandOf(const Plan& plan, Strings words) {
  const std::string name = replaceAll(words.front(), "$CICC_PATH", variableOf(plan, "CICC_PATH"));
  const std::optional<std::string> path = findProgram(name, split(variableOf(plan, "PATH"), ":"));
  if (!path) fail("cannot find {}, which {} needs", name, plan.nvcc);
  words.front() = *path;
  Command command{std::move(words)};
  if (const std::string tool = fileName(name); tool == "cicc" || tool == "nvlink")
    for (const std::string variable : {"LD_LIBRARY_PATH", "NVVMIR_LIBRARY_DIR"})
      command.environment.push_back(format("{}={}", variable, variableOf(plan, variable)));
  return command;
}

void addLine(Plan& plan, const std::string& line) {
  const Strings words = splitWords(line, " ");
  if (line.find('=') < line.find(' '))
    plan.variables.push_back(line);
  else if (!words.empty() && words.front() != "rm" && words.front() != "--")
    plan.steps.push_back(commandOf(plan, words));
}

std::string askNvcc(const Strings& words, const std::string& task) {
  const TempDir temp(/*keep=*/false);  // An interrupted nvcc leaves its files behind.
  const Outcome outcome = execute({words, {"TMPDIR=" + temp.path()}}, Output::Capture);
  Strings remarks = split(outcome.output, "\n");
  std::erase_if(remarks, [](const std::string& line) { return line.starts_with(kPlanLine); });
  if (outcome.status != 0)
    fail("cannot {}: {} refused\n  {}", task, words.front(), join(remarks, "\n  "));
  for (const std::string& remark : remarks) std::fprintf(stderr, "%s\n", remark.c_str());
  return outcome.output;
}

std::string askNvccOnce(const Session& session, const Flags& flags, const Strings& words,
                        const std::string& task) {
  if (session.workDir.empty() || session.dryRun) return askNvcc(words, task);
  Strings key = words;
  for (const char* name :
       {"PATH", "LD_LIBRARY_PATH", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    key.push_back(environmentVariable(name));
  const std::string path = format("{}/nvcc-{}", session.workDir, hashOf(key));
  derive(path, [&](const std::string& output) {
    const std::string text = askNvcc(words, task);
    writeFile(output, text);
    Strings inputs = parsePlan(words.front(), text).programs();
    append(inputs, flags.optionFiles);
    return inputs;
  });
  return readFile(path);
}

bool namesHostCompiler(const std::string& flag) {
  return flag.starts_with("-ccbin") || flag.starts_with("--compiler-bindir");
}

}  // namespace

Command Plan::step(std::string_view toolOrWord) const {
  for (const Command& each : steps)
    if (fileName(each.words.front()) == toolOrWord || contains(each.words, toolOrWord)) return each;
  fail("{} plans no {} step with these flags", nvcc, toolOrWord);
}

Command Plan::tool(const std::string& name, const Strings& arguments) const {
  Strings words{name};
  append(words, arguments);
  return commandOf(*this, words);
}

Strings Plan::programs() const {
  Strings paths{nvcc};
  for (const Command& each : steps)
    if (!contains(paths, each.words.front())) paths.push_back(each.words.front());
  return paths;
}

Plan parsePlan(const std::string& nvcc, const std::string& text) {
  Plan plan{nvcc};
  for (const std::string& line : valuesAfter(trimmedLines(text), kPlanLine)) addLine(plan, line);
  if (plan.steps.empty()) fail("{} is not nvcc: it lists no commands for --dryrun", nvcc);
  return plan;
}

std::string findNvcc(const Session& session) {
  const bool given = !session.compiler.empty();
  const std::string named = given ? session.compiler : environmentVariable("CUDACXX");
  if (!named.empty()) {
    if (std::optional<std::string> path = findProgram(named)) return *path;
    fail("cannot find the compiler {}, named by {}", named, given ? "--compiler" : "CUDACXX");
  }
  Strings folders;
  for (const char* root : {"CUDAToolkit_ROOT", "CUDA_PATH"})
    if (const std::string folder = environmentVariable(root); !folder.empty())
      folders.push_back(folder + "/bin");
  append(folders, split(environmentVariable("PATH"), ":"));
  folders.emplace_back("/usr/local/cuda/bin");
  if (std::optional<std::string> path = findProgram("nvcc", folders)) return *path;
  fail("cannot find nvcc\n  put it on the PATH, set CUDACXX or pass --compiler");
}

Strings nvccCommand(const Session& session, const Flags& flags) {
  Strings words{findNvcc(session)};
  const std::string host = environmentVariable("CUDAHOSTCXX");
  if (!host.empty() && std::ranges::none_of(flags.nvcc, namesHostCompiler))
    append(words, {"-ccbin", host});
  append(words, flags.nvcc);
  return words;
}

Plan planFor(const Session& session, const Flags& flags, const Strings& arguments,
             const std::string& scratch, const std::string& task) {
  Strings words = nvccCommand(session, flags);
  append(words, arguments);
  append(words, {"--dryrun", "--keep", format("--keep-dir={}", kPlanFolder),
                 format("-Xcompiler={}", kPlanHostFlags), "-x", "cu", std::string(kPlanSource)});
  Plan plan = parsePlan(words.front(), askNvccOnce(session, flags, words, task));
  for (Command& step : plan.steps)
    for (std::string& word : step.words) word = replaceAll(word, kPlanFolder, scratch);
  return plan;
}

Plan toolkitPlan(const Session& session, const Flags& flags) {
  return planFor(session, flags, {"-dlink", "-rdc=true"}, "", "find the CUDA toolkit");
}

std::string findLibrary(const Command& step, const std::string& name) {
  Strings folders = valuesAfter(step.words, "-L");
  append(folders, split(environmentVariable("LIBRARY_PATH"), ":"));
  for (const std::string& folder : folders)
    if (const std::string path = format("{}/{}", folder, name); isFile(path)) return realPath(path);
  fail("cannot find {} in {}", name, join(folders, ", "));
}

}  // namespace fatlink::nvidia
