// With --split-compile, ptxas compiles several kernels at once, to the same instructions. The cubin
// can still differ from one thread's in three ways:
//
// - A note records the option. It is taken out again.
// - Functions that are compiled by themselves come out in another order. So the code must be a
//   whole program in which no function has its address taken.
// - A symbol that a kernel adds while it is compiled gets another number. From sm_90 on, shared
//   memory adds such a one. So a cubin is taken only if ptxas knew all its undefined symbols at the
//   start.
#include "nvidia/compile/ptxas_threads.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Endian.h>

#include "elf/packed.h"
#include "elf/reader.h"

namespace fatlink::nvidia {
namespace {

// ptxas takes about half a second for this much.
constexpr size_t kLeastPtxForThreads = 128 << 10;

bool areKnownOptions(const Strings& argv) {
  return std::ranges::all_of(argv, [](const std::string& word) {
    return !word.starts_with('-') || word.starts_with("-arch=") ||
           contains({"-m64", "-o", "-O3", "-v", "-w", "--generate-line-info"}, word);
  });
}

bool reservesSharedMemory(const Action& ptxas) {
  unsigned number = 0;
  return llvm::StringRef(ptxas.label.target).substr(3).consumeInteger(10, number) ||
         (number >= 90 && llvm::StringRef(ptxas.inputs.at(0).contents).contains(".shared"));
}

bool gainsFromThreads(const Toolchain& toolchain, const Action& ptxas, const PtxModule& ptx) {
  size_t size = 0;
  for (const PtxFunction& function : ptx.functions) size += function.text.size();
  return size >= kLeastPtxForThreads && ptxas.outputs.size() == 1 &&
         contains({"13.0", "13.1", "13.2", "13.3", "13.4", "13.5"}, toolchain.version) &&
         areKnownOptions(ptxas.command.argv) && !reservesSharedMemory(ptxas) &&
         hasOnlyDirectCalls(ptx);
}

bool hasNoLateSymbol(std::string_view cubin) {
  const std::vector<Symbol> symbols = readElf("what ptxas wrote", {cubin, nullptr}).symbols;
  return llvm::all_of(llvm::drop_begin(symbols), [](const Symbol& symbol) {
    return symbol.isDefined() ||
           contains({"vprintf", "__assertfail", ".nv.reservedSmem.offset0"}, symbol.name);
  });
}

// The options are the last string of the only note in their section. The note's second word is the
// size of what follows its name.
bool removeFromNote(std::string& cubin, const std::string& option) {
  const ElfFile file = readElf("what ptxas wrote", {cubin, nullptr}, ElfDepth::Sections);
  const Section* section = file.findSection(".note.nv.tkinfo");
  if (section == nullptr) return false;
  std::string note = llvm::StringRef(section->bytes).rtrim('\0').str();
  const size_t at = note.rfind(option);
  if (at == std::string::npos || note.find('\0', at) != std::string::npos) return false;
  note.erase(at, option.size());
  note.resize(llvm::alignTo(note.size() + 1, 4));
  llvm::support::endian::write32le(
      &note[4], llvm::support::endian::read32le(&note[4]) - (section->bytes.size() - note.size()));
  return replacePackedSection(cubin, section - file.sections.data(), note);
}

}  // namespace

Result executePtxas(const Session& session, Action ptxas, const PtxModule& ptx) {
  if (gainsFromThreads(session.toolchain(), ptxas, ptx)) ptxas.threadsFlag = "--split-compile=";
  Result result = session.execute(ptxas);
  if (result.threads == 1 ||
      (result.status == 0 && hasNoLateSymbol(result.outputs.front()) &&
       removeFromNote(result.outputs.front(), format("-split-compile {} ", result.threads))))
    return result;
  ptxas.threadsFlag.clear();
  return session.execute(ptxas);
}

}  // namespace fatlink::nvidia
