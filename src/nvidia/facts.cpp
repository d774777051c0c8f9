#include "nvidia/facts.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

#include "nvidia/container/device_file.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/container/unpack.h"
#include "nvidia/cubin.h"
#include "nvidia/elf.h"
#include "nvidia/ptx.h"
#include "support/error.h"

namespace fatlink::nvidia {
namespace {

void addCubinFacts(std::string_view bytes, const std::string& name, Facts& facts) {
  const std::string arch = "sm_" + processorOfCubin(bytes);
  facts.add({arch, Subject::Image}, "form",
            elfKindOf(bytes) == ElfKind::LinkedCubin ? "linked" : "relocatable");
  std::set<std::string_view> kernels;
  for (const auto& [index, function] : readCubinFunctions(bytes, name)) {
    const Subject subject{arch, function.isKernel ? Subject::Kernel : Subject::Function,
                          std::string(function.symbol)};
    for (const auto& [aspect, value] :
         std::map<std::string, uint64_t>{{"registers", function.registers},
                                         {"barriers", function.barriers},
                                         {"frame", function.frame},
                                         {"stack", function.stack.value_or(0)},
                                         {"shared memory", function.sharedMemory},
                                         {"launch bounds", function.maxThreads.value_or(0)}})
      facts.add(subject, aspect, std::to_string(value));
    if (!function.isKernel) continue;
    kernels.insert(function.symbol);
    facts.addExport(subject);
  }
  const ElfFile file = readElf(name, {bytes, nullptr}, ElfDepth::Everything);
  const auto isContent = [](const Section& section) {
    return startsWithAny(section.name, {".text.", ".nv.constant", ".nv.global"});
  };
  // A kernel's own constant banks hold its parameters, and the constants of its code.
  for (const Section& section : file.sections)
    if (llvm::StringRef rest = section.name; rest.consume_front(".nv.constant"))
      if (const auto [bank, kernel] = rest.split('.'); kernels.contains(kernel))
        facts.addDigest({arch, Subject::Kernel, kernel.str()}, "constant bank " + bank.str(),
                        section.bytes);
  const auto kindOf = [&](const Symbol& symbol) -> std::optional<Subject::Kind> {
    if (symbol.isFunction)
      return kernels.contains(symbol.name) ? Subject::Kernel : Subject::Function;
    return isVariable(symbol) && symbol.size != 0 ? std::optional(Subject::Variable) : std::nullopt;
  };
  for (const Symbol& symbol : file.symbols)
    if (kindOf(symbol) == Subject::Variable && isContent(file.sections[symbol.section]))
      facts.addExport({arch, Subject::Variable, std::string(symbol.name)});
  addElfFacts(file, {arch, kindOf, isContent}, facts);
}

// cicc numbers labels, frames and calls through the whole module.
std::string withoutModulesNumbers(llvm::StringRef text) {
  std::string plain;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    line = line.split("//").first.trim();
    if (line.empty() || line.starts_with(".loc") || line.starts_with("$L__tmp") ||
        line.starts_with("$L__func_"))
      continue;
    plain.append(line) += '\n';
  }
  for (const std::string_view mark : {"$L__BB", "__local_depot", "prototype_", "$L_brx_"})
    for (size_t at = 0; (at = plain.find(mark, at)) != std::string::npos;) {
      at += mark.size();
      plain.erase(at, llvm::StringRef(plain).substr(at).take_while(llvm::isDigit).size());
    }
  return withoutIds(plain);
}

void addPtxFacts(std::string_view text, const std::string& arch, Facts& facts) {
  const PtxModule ptx = readPtx(text);
  facts.add({arch, Subject::Image}, "form", "PTX");
  for (const PtxFunction& function : ptx.functions) {
    const Subject subject{arch, function.isKernel ? Subject::Kernel : Subject::Function,
                          std::string(function.symbol)};
    facts.addDigest(subject, "instructions", withoutModulesNumbers(function.text));
    if (function.isKernel) facts.addExport(subject);
  }
  facts.addDigest({arch, Subject::Section, "variables"}, "contents",
                  withoutModulesNumbers(ptx.declarations));
}

// Removes the digits before `at`, and returns where that is then.
size_t dropNumberBefore(std::string& text, size_t at, size_t most) {
  size_t start = at;
  while (start > 0 && at - start < most && llvm::isDigit(text[start - 1])) --start;
  text.erase(start, at - start);
  return start;
}

// A module id is _<8 hexadecimal digits>_<length>_<file name>_<a symbol, or hashes>. Returns how
// long the one at the start of the text is at least, or 0 if there is none.
size_t leastIdLength(llvm::StringRef text) {
  llvm::StringRef rest = text.substr(10);
  size_t name = 0;
  if (!text.starts_with("_") || text.substr(1).take_while(llvm::isHexDigit).size() != 8 ||
      rest.consumeInteger(10, name) || name > rest.size())
    return 0;
  return text.size() - rest.size() + name + 3;
}

}  // namespace

void addFacts(std::string_view bytes, const std::string& name, Facts& facts) {
  const std::string_view code = readDeviceFile(bytes, name).code;
  const ElfKind kind = elfKindOf(code);
  if (kind != ElfKind::None && kind != ElfKind::Host) return addCubinFacts(code, name, facts);
  if (const llvm::StringRef target = llvm::StringRef(code).split("\n.target sm_").second;
      code.starts_with("//") && !target.empty())
    return addPtxFacts(std::string(code), format("compute_{}", leadingWord(target)), facts);
  for (const std::string_view fatBinary : fatBinariesIn(code, name)) {
    for (const Container& container : readContainers(fatBinary, name)) {
      for (const Entry& entry : container.entries) {
        const std::string processor = format("{}{}", entry.processor, entry.suffix);
        if (entry.kind == EntryKind::Cubin)
          addCubinFacts(unpack(entry, name), name, facts);
        else if (entry.kind == EntryKind::Ptx)
          addPtxFacts(unpack(entry, name), "compute_" + processor, facts);
        else
          facts.addDigest({"lto_" + processor, Subject::Opaque, "NVVM IR"}, "contents",
                          entry.payload);
      }
    }
  }
}

// Only the lengths in the names that hold an id tell where it ends, and they go too.
std::string withoutIds(std::string_view text) {
  std::string plain(text);
  const auto each = [&](std::string_view mark, const std::function<size_t(size_t)>& change) {
    for (size_t at = 0; (at = plain.find(mark, at)) != std::string::npos;)
      at = change(at) + mark.size();
  };
  const auto from = [&](size_t at) { return llvm::StringRef(plain).substr(at); };
  for (const std::string_view mark : {"_GLOBAL__N_", "_INTERNAL"}) {
    each(mark, [&](size_t at) {
      const size_t least = leastIdLength(from(at + mark.size()));
      for (size_t digits = 2, length = 0; least != 0 && digits <= std::min<size_t>(at, 3);
           ++digits) {
        if (from(at - digits).take_front(digits).getAsInteger(10, length) ||
            length < mark.size() + least)
          continue;
        plain.replace(at - digits, digits + length, format("{}{}", mark.size(), mark));
        return at;
      }
      // In a message the name is demangled.
      if (least != 0) plain.erase(at + mark.size(), leadingWord(from(at + mark.size())).size());
      return at;
    });
  }
  each("__nv_static_", [&](size_t at) {
    const size_t start = at + std::string_view("__nv_static_").size();
    llvm::StringRef rest = from(start);
    if (size_t length = 0; !rest.consumeInteger(10, length) && leastIdLength(rest.substr(1)) != 0)
      plain.erase(start, from(start).size() - rest.size() + 1 + length);
    return at;
  });
  for (const std::string_view mark : {"__fatbinwrap", "__cudaRegisterLinkedBinary"})
    each(mark, [&](size_t at) {
      plain.erase(at + mark.size(), leadingWord(from(at + mark.size())).size());
      return at;
    });
  // GCC names a source's static constructor after nvcc's temporary file: tmpxft_PID_0_STEP_.
  each("_sub_I_", [&](size_t at) {
    const size_t start = at + std::string_view("_sub_I_").size();
    llvm::StringRef rest = from(start);
    if (!rest.starts_with("tmpxft_")) return at;
    for (int field = 0; field < 4; ++field) rest = rest.split('_').second;
    plain.erase(start, from(start).size() - rest.size());
    return at;
  });
  if (plain != text)
    each("__device_stub__Z", [&](size_t at) { return dropNumberBefore(plain, at, 4); });
  return plain;
}

}  // namespace fatlink::nvidia
