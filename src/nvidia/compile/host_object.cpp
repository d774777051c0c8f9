#include "nvidia/compile/host_object.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

#include <algorithm>

#include "elf/reader.h"
#include "nvidia/compile/host_compiler.h"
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

}  // namespace

Outcome compileHostObject(const Workspace& workspace, Command step, const Command& fatbinary) {
  step.argv.push_back(format("-fdebug-prefix-map={}/=./", workspace.scratch));
  const std::string embedded = valuesAfter(fatbinary.argv, "--embedded-fatbin=").at(0);
  const std::string fatBinary = readFile(valuesAfter(fatbinary.argv, "--create=").at(0));
  expectWholeFatBinary(fatBinary);
  const std::string original = readFile(embedded);
  const std::optional<std::string> shell = withPlaceholder(original, fatBinary.size());
  const std::string output = valuesOf(step.argv, "-o").back();
  const std::string preprocessed = workspace.file("host.ii");
  const std::string hostObject = workspace.file("host.o");
  Command around = step;
  setValue(around.argv, "-o", hostObject);
  const Refusal unusual(Reason::UnusualSteps,
                        "the host code holds the fat binary in an unknown form");
  if (!shell) workspace.session.tally().note(unusual);
  std::optional<HostJobs> jobs = shell ? askHostCompiler(workspace, around) : std::nullopt;
  if (!jobs) return runOnHost(workspace, step);

  writeFile(embedded, *shell);
  // cudafe++ keeps the bodies of device functions, under `#if 0`. Preprocessing drops them.
  Command preprocess = step;
  replaceArgument(preprocess.argv, "-c", {"-E"});
  setValue(preprocess.argv, "-o", preprocessed);
  Outcome outcome = runOnHost(workspace, preprocess);
  // The compile repeats these, as of an include directory that is none.
  jobs->remarks += outcome.output;
  if (outcome.status == 0) outcome = runHostCompiler(workspace, around, jobs, preprocessed);
  if (outcome.status != 0) return outcome;

  std::string object = readFile(hostObject);
  if (!replacePlaceholder(object, fatBinary, output)) {
    workspace.session.tally().note(unusual);
    writeFile(embedded, original);
    return runOnHost(workspace, step);
  }
  OutputFile file(output);
  writeFile(file.path(), object);
  file.commit();
  return outcome;
}

}  // namespace fatlink::nvidia
