#include "nvidia/compile/step_store.h"

#include <llvm/ADT/StringExtras.h>
#include <sys/resource.h>
#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <list>

#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/stopwatch.h"

namespace fatlink::nvidia {
namespace {

// None for the host compiler, which reports a failed write.
Strings uncheckedOutputsOf(const Command& step) {
  const auto values = [&](std::string_view flags) {
    Strings found;
    for (const std::string& flag : split(flags, " "))
      append(found, flag.ends_with('=') ? valuesAfter(step.argv, flag) : valuesOf(step.argv, flag));
    return found;
  };
  const std::string tool = fileName(step.argv.front());
  const Strings id =
      contains(step.argv, "--gen_module_id_file") ? values("--module_id_file_name") : Strings();
  if (tool == "cudafe++") return values("--gen_c_file_name") + id;
  if (tool == "cicc")
    return values("-o -olto --gen_c_file_name --stub_file_name --gen_device_file_name") + id;
  if (tool == "fatbinary") return values("--create= --embedded-fatbin=");
  return tool == "ptxas" ? values("-o") : Strings();
}

// On a full disk NVIDIA's tools lose what they write and still exit with 0. If room comes free
// meanwhile, the file has a hole and a sound end, which no check of its form need notice. So the
// tool writes to memory, through a link, and fatlink writes the file.
class CheckedOutput {
 public:
  explicit CheckedOutput(std::string path) : path_(std::move(path)) {
    makeSymlink(memory_.path(), path_);
  }

  void finish() const {
    if (!std::filesystem::is_symlink(path_)) return;
    const auto writtenAt = std::filesystem::last_write_time(path_);
    std::filesystem::remove(path_);
    const std::string bytes = memory_.contents();
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() >= limit.rlim_cur)
      fail("cannot write {}: it reaches the limit on a file's size", path_);
    if (bytes.empty()) return;
    writeFile(path_, bytes);
    std::filesystem::last_write_time(path_, writtenAt);
  }

 private:
  std::string path_;
  MemoryFile memory_;
};

// A host compiler quotes the lines of the real files, comments and all, in the language of the
// locale. So its messages hold only while those lines and the locale do.
std::string digestOfQuoted(std::string_view messages) {
  Strings parts;
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LC_MESSAGES", "LANG", "LANGUAGE", "GCC_COLORS"})
    parts.push_back(environmentVariable(name));
  const size_t locale = parts.size();
  for (llvm::StringRef line : llvm::split(messages, '\n')) {
    // Colours start a line with ESC [ ... m, and GCC adds ESC [ K.
    while (line.starts_with("\33[")) line = line.substr(line.find_first_of("mK") + 1);
    auto [file, rest] = line.split(':');
    size_t number = 0;
    if (rest.consumeInteger(10, number) || !isFile(file.str())) continue;
    const Strings lines = trimmedLines(MappedFile(file.str()).bytes());
    // A quotation may go on for a few lines.
    for (size_t i = number - 1; i < lines.size() && i < number + 8; ++i) parts.push_back(lines[i]);
  }
  return parts.size() == locale ? "" : hashOf(parts);
}

// The parts of an entry. The packed output files follow.
enum StepEntry : uint8_t { StepMessages, StepMilliseconds, StepQuoted, StepOutputs };

}  // namespace

std::string withoutScratch(const Workspace& workspace, std::string_view text) {
  return replaceAll(text, workspace.scratch + "/", "");
}

Outcome runStep(const Workspace& workspace, const Command& step) {
  std::list<CheckedOutput> outputs;
  for (const std::string& path : workspace.session.dryRun ? Strings() : uncheckedOutputsOf(step))
    outputs.emplace_back(path);
  Outcome outcome = workspace.session.attempt(step, Output::Capture);
  for (const CheckedOutput& output : outputs) output.finish();
  outcome.output = withoutScratch(workspace, outcome.output);
  return outcome;
}

ActionKey stepKey(const Workspace& workspace, std::string_view kind, Strings argv) {
  for (std::string& argument : argv) argument = withoutScratch(workspace, argument);
  argv.front() = identityOf(argv.front());
  // Entries of the first revision may hold what a full disk has cut short.
  return ActionKey(workspace.session.toolchain(), kind).add("revision 2").add(argv);
}

std::string packFile(const std::string& path) {
  const MappedFile file(path);
  std::string packed(ZSTD_compressBound(file.bytes().size()), '\0');
  packed.resize(
      ZSTD_compress(packed.data(), packed.size(), file.bytes().data(), file.bytes().size(), 1));
  return packed;
}

void unpackFile(const std::string& packed, const std::string& path) {
  std::string bytes(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
  writeFile(path, bytes);
}

std::optional<Outcome> replay(const Workspace& workspace, const Command& step, const ActionKey& key,
                              const Strings& outputs) {
  const std::optional<Strings> entry = store().find(key);
  if (!entry || entry->at(StepQuoted) != digestOfQuoted(entry->at(StepMessages)))
    return std::nullopt;
  for (size_t i = 0; i < outputs.size(); ++i) unpackFile(entry->at(StepOutputs + i), outputs[i]);
  store().count(Counter::MillisecondsSaved, std::stoull(entry->at(StepMilliseconds)));
  if (workspace.session.verbose) {
    Command brief{step.argv};
    brief.argv.front() = fileName(brief.argv.front());
    std::fprintf(stderr, "# from the cache: %s\n", spell(brief).c_str());
  }
  return Outcome{0, entry->at(StepMessages)};
}

Outcome runAndRecord(const std::function<Outcome()>& run, const Strings& outputs,
                     const std::function<ActionKey(const Outcome&)>& keyFor) {
  const Stopwatch stopwatch;
  Outcome outcome = run();
  if (outcome.status != 0 || !std::ranges::all_of(outputs, isFile)) return outcome;
  Strings entry{outcome.output, std::to_string(stopwatch.milliseconds()),
                digestOfQuoted(outcome.output)};
  for (const std::string& output : outputs) entry.push_back(packFile(output));
  store().put(keyFor(outcome), entry);
  return outcome;
}

}  // namespace fatlink::nvidia
