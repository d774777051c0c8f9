// LLVM numbers attribute groups, metadata, types and private constants through a whole module. So
// each definition is described by its own text with such references numbered afresh, followed by
// the texts that they refer to.
#include "amdgpu/bitcode_facts.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Bitcode/BitcodeReader.h>

#include "amdgpu/facts.h"
#include "amdgpu/link/bitcode.h"
#include "amdgpu/toolchain.h"
#include "support/argv.h"
#include "support/expected.h"
#include "support/files.h"
#include "support/process.h"

namespace fatlink::amdgpu {
namespace {

// The name at the start of the text, with its sigil: #0, !12, %struct.dim3, @"a b".
llvm::StringRef irNameAt(llvm::StringRef text) {
  if (text.drop_front().starts_with("\"")) return text.take_front(text.find('"', 2) + 1);
  const auto isPart = [](char c) { return llvm::isAlnum(c) || c == '.' || c == '_' || c == '$'; };
  return text.take_front(1 + text.drop_front().take_while(isPart).size());
}

std::string bytesOfIrString(llvm::StringRef definition) {
  std::string bytes;
  for (llvm::StringRef rest = definition.split(" c\"").second.split('"').first; !rest.empty();) {
    const bool isHex = rest.size() > 2 && rest[0] == '\\' && rest[1] != '\\';
    bytes += isHex ? static_cast<char>(llvm::hexFromNibbles(rest[1], rest[2])) : rest[0];
    rest = rest.substr(isHex ? 3 : rest[0] == '\\' ? 2 : 1);
  }
  return bytes;
}

class IrDescriber {
 public:
  IrDescriber(const std::string& name, std::string place, Facts& facts)
      : name_(name), place_(std::move(place)), facts_(facts) {}

  void run(llvm::StringRef text) {
    std::vector<std::pair<Subject, llvm::StringRef>> definitions;
    while (!text.empty()) {
      const llvm::StringRef entry =
          text.starts_with("define ") ? text.split("\n}\n").first : text.split('\n').first;
      text = text.substr(entry.size() + 1);
      if (const std::optional<Subject> subject = subjectOf(entry))
        definitions.emplace_back(*subject, entry);
    }
    for (const auto& [subject, entry] : definitions) {
      facts_.addDigest(subject, "IR", describe(entry));
      if (place_ != kHostPlace && !entry.split('\n').first.contains(" internal ") &&
          (subject.kind == Subject::Kernel || entry.contains(" externally_initialized ")))
        facts_.addExport(subject);
    }
  }

 private:
  // Nothing for what is only referred to, which it notes, and for what is left out.
  std::optional<Subject> subjectOf(llvm::StringRef entry) {
    const auto symbol = [&] { return irNameAt(entry.substr(entry.find('@'))).trim("@\"").str(); };
    const auto [left, right] = entry.split(" = ");
    if (entry.starts_with("define "))
      return {
          {place_,
           entry.split('@').first.contains("amdgpu_kernel") ? Subject::Kernel : Subject::Function,
           symbol()}};
    if (entry.starts_with("declare ")) referred_[irNameAt(entry.substr(entry.find('@')))] = entry;
    if (entry.starts_with("module asm") || entry.starts_with("target ") ||
        left == "!llvm.module.flags")
      return {{place_, Subject::Section, "module"}};
    if (left.starts_with("attributes #")) referred_[left.split(' ').second] = right;
    if (left.starts_with("%") || (left.starts_with("!") && !right.contains("!DI")))
      referred_[left] = right;
    if (!entry.starts_with("@")) return std::nullopt;
    if (right.contains("section \".hip_fatbin\"") ||
        right.contains("section \".llvm.offloading\"")) {
      addFacts(bytesOfIrString(right), name_, facts_);
      referred_[left] = "device code";
      return std::nullopt;
    }
    if (right.starts_with("private ")) {
      referred_[left] = right;
      if (place_ == kHostPlace) facts_.hostStrings.insert(bytesOfIrString(right).c_str());
      return std::nullopt;
    }
    // clang 19 fills this list in an order that differs from run to run.
    if (left == "@__clang_gpu_used_external") return std::nullopt;
    return {{place_, Subject::Variable, symbol()}};
  }

  // Leaves out debug information, the offsets of inline assembly in its source, the hashes of
  // names, and the comments that list a block's predecessors in the order of its uses.
  static size_t ignoredAt(llvm::StringRef text) {
    if (text.starts_with("  ; preds") || text.starts_with("    #dbg_"))
      return text.split('\n').first.size();
    for (const llvm::StringRef kind : {" !dbg ", " !srcloc ", " !guid "})
      if (text.starts_with(kind)) return kind.size() + irNameAt(text.substr(kind.size())).size();
    return 0;
  }

  std::string describe(llvm::StringRef definition) const {
    llvm::MapVector<llvm::StringRef, llvm::StringRef> parts;
    parts.insert({"", definition});
    std::string text;
    for (size_t next = 0; next < parts.size(); ++next) {
      llvm::StringRef rest = parts.begin()[next].second;
      // An id has no fixed length.
      if (rest.contains(" c\"") && fatlink::withoutIds(rest) != rest)
        rest = rest.split(" c\"").second;
      while (!rest.empty()) {
        if (const size_t ignored = ignoredAt(rest)) {
          if (text.ends_with(',')) text.pop_back();
          rest = rest.substr(ignored);
          continue;
        }
        const bool isName = llvm::StringRef("#!%@").contains(rest.front());
        const llvm::StringRef word = isName ? irNameAt(rest) : rest.take_front();
        if (const auto found = isName ? referred_.find(word) : referred_.end();
            found != referred_.end())
          text += format("<{}>", parts.insert({word, found->second}).first - parts.begin());
        else if (word.size() < 2 || word.front() != '!' || !llvm::isDigit(word[1]))
          text += word;
        rest = rest.substr(std::max<size_t>(1, word.size()));
      }
      text += '\n';
    }
    for (const std::string& each : facts_.interchangeable)
      text = replaceAll(text, each, facts_.interchangeable.front());
    return fatlink::withoutIds(text);
  }

  const std::string& name_;
  std::string place_;
  Facts& facts_;
  llvm::StringMap<llvm::StringRef> referred_;
};

}  // namespace

void addBitcodeFacts(std::string_view bytes, const std::string& name, const std::string& arch,
                     Facts& facts) {
  const std::optional<BitcodeTarget> target = targetOfBitcode(name, bytes);
  const std::string place = !target        ? std::string(kHostPlace)
                            : arch.empty() ? target->processor
                                           : arch;
  const TempDir temp(/*keep=*/false);
  writeFile(temp.file("module.bc"), bytes);
  const Outcome printed = execute(
      {{resolveToolchain(facts.clang, {}).toolDirectory + "/clang", "-cc1", "-triple",
        unwrap(llvm::getBitcodeTargetTriple({bytes, name}), name), "-w", "-disable-llvm-passes",
        "-emit-llvm", "-x", "ir", temp.file("module.bc"), "-o", "-"}},
      Output::Capture);
  if (printed.status != 0)
    fail("{}: cannot read its bitcode\n  set HIPCXX to the compiler that made it\n  {}", name,
         join(trimmedLines(printed.output), "\n  "));
  if (target) facts.add({place, Subject::Image}, "form", "bitcode");
  IrDescriber(name, place, facts).run(printed.output);
}

}  // namespace fatlink::amdgpu
