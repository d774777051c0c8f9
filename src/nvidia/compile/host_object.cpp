#include "nvidia/compile/host_object.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>

#include "elf/reader.h"
#include "nvidia/container/fat_binary.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

constexpr std::string_view kPlaceholder = "fatlink's fatbin";
constexpr size_t kQuadSize = 8;

// fatbinary writes the bytes as lines of `.quad` in an asm statement, into a section of their own,
// and then declares `fatbinData[N]`. Nothing if the text has another shape.
std::optional<std::string> withPlaceholder(std::string_view embedded, size_t bytes) {
  std::string text;
  size_t quads = 0;
  for (const llvm::StringRef line : llvm::split(embedded, '\n')) {
    if (line.starts_with("\".quad 0x")) {
      if (quads == 0) text += format("\".ascii \\\"{}\\\"\\n\"\n", kPlaceholder);
      quads += line.count('x');
    } else {
      text += replaceAll(line, format("fatbinData[{}]", quads), "fatbinData[]") + "\n";
    }
  }
  return quads * kQuadSize == bytes ? std::optional(text) : std::nullopt;
}

// The section moves to the end of the file. Its one symbol is at its start, so nothing else
// changes.
bool replacePlaceholder(std::string& object, std::string_view fatBinary, const std::string& name) {
  const std::vector<Section> sections =
      readElf(name, {object, nullptr}, ElfDepth::Sections).sections;
  const auto found = std::ranges::find_if(sections, [](const Section& section) {
    return section.type == llvm::ELF::SHT_PROGBITS && section.bytes == kPlaceholder;
  });
  if (found == sections.end()) return false;
  moveSectionToEnd(object, found - sections.begin(), fatBinary.size());
  object += fatBinary;
  return true;
}

Command withSteadyPaths(const Workspace& workspace, Command step) {
  step.argv.push_back(format("-fdebug-prefix-map={}/=./", workspace.scratch));
  return step;
}

Command intoScratch(const Workspace& workspace, const Command& step) {
  Command own = withSteadyPaths(workspace, step);
  setValue(own.argv, "-o", workspace.file("host.o"));
  return own;
}

}  // namespace

std::optional<HostJobs> askAboutHostObject(const Workspace& workspace, const Command& step) {
  const std::string input = *std::ranges::find_if(
      step.argv, [&](const std::string& word) { return word.starts_with(workspace.scratch); });
  writeFile(input, "");
  std::optional<HostJobs> jobs = askHostCompiler(workspace, intoScratch(workspace, step));
  std::remove(input.c_str());
  return jobs;
}

Outcome compileHostObject(const Workspace& workspace, const Command& step, const Command& fatbinary,
                          const std::optional<HostJobs>& jobs) {
  const std::string embedded = valuesAfter(fatbinary.argv, "--embedded-fatbin=").at(0);
  const std::string fatBinary = readFile(valuesAfter(fatbinary.argv, "--create=").at(0));
  expectWholeFatBinary(fatBinary);
  if (!jobs) {
    workspace.expandHostCode();
    return runOnHost(workspace, withSteadyPaths(workspace, step));
  }

  const Command own = intoScratch(workspace, step);
  std::string& object = workspace.provenance->output;
  const std::string original = readFile(embedded);
  if (const std::optional<std::string> shell = withPlaceholder(original, fatBinary.size())) {
    writeFile(embedded, *shell);
    // cudafe++ keeps the bodies of device functions, under `#if 0`. Preprocessing drops them.
    Command preprocess = own;
    replaceArgument(preprocess.argv, "-c", {"-E"});
    setValue(preprocess.argv, "-o", workspace.file("host.ii"));
    Outcome outcome = runHostCompiler(workspace, own, *jobs, workspace.file("host.ii"), [&] {
      Outcome each = runOnHost(workspace, preprocess);
      if (each.status == 0) noteReading(workspace, preprocess);
      return each;
    });
    if (outcome.status != 0) return outcome;
    object = readFile(workspace.file("host.o"));
    if (replacePlaceholder(object, fatBinary, "the host object")) return outcome;
  }

  workspace.session.tally().note(
      Refusal(Reason::UnusualSteps, "the host code holds the fat binary in an unknown form"));
  writeFile(embedded, original);
  workspace.expandHostCode();
  Outcome outcome = runOnHost(workspace, own);
  if (outcome.status == 0) object = readFile(workspace.file("host.o"));
  return outcome;
}

}  // namespace fatlink::nvidia
