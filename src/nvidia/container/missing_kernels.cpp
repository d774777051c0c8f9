// nvcc lists the kernels that a host half refers to in .nvHRKE and .nvHRKI, for nvlink, as globs
// such as `_Z4scan*`. The full names, which the half registers, are among its read-only strings.
#include "nvidia/container/missing_kernels.h"

#include <fnmatch.h>
#include <llvm/ADT/StringExtras.h>

#include <map>

#include "nvidia/container/unpack.h"
#include "nvidia/cubin.h"
#include "support/error.h"

namespace fatlink::nvidia {
namespace {

using KernelOwners = std::map<std::string, std::string, std::less<>>;

void dropKernelsOf(const Entry& entry, const std::string& fatBinary, KernelOwners& missing) {
  const std::string code = unpack(entry, fatBinary);
  if (entry.kind == EntryKind::Cubin) {
    for (const Section& section : readElf(fatBinary, {code, nullptr}, ElfDepth::Sections).sections)
      if (llvm::StringRef name = section.name; name.consume_front(".text."))
        missing.erase(name.str());
    return;
  }
  for (const llvm::StringRef rest : llvm::drop_begin(llvm::split(code, ".entry ")))
    missing.erase(rest.split('(').first.str());
}

}  // namespace

void HostKernels::add(const HostObject& half) {
  constexpr std::string_view kTerminator("\0", 1);
  for (const Section& section : half.sections) {
    if (section.name == ".nvHRKE" || section.name == ".nvHRKI")
      append(launched, split(section.bytes, kTerminator));
    if (section.name.starts_with(".rodata"))
      for (const std::string& text : split(section.bytes, kTerminator))
        if (isWord(text)) names.emplace_back(text, half.name);
  }
}

void warnOfMissingKernels(const HostKernels& kernels, const std::vector<Container>& containers,
                          const std::string& fatBinary) {
  const KernelOwners strings(kernels.names.begin(), kernels.names.end());
  KernelOwners missing;
  for (const std::string& glob : kernels.launched) {
    const std::string prefix = glob.substr(0, glob.find('*'));
    for (auto each = strings.lower_bound(prefix);
         each != strings.end() && each->first.starts_with(prefix); ++each)
      if (fnmatch(glob.c_str(), each->first.c_str(), 0) == 0) missing.insert(*each);
  }
  for (const Container& container : containers)
    for (const Entry& entry : container.entries)
      if (!missing.empty() && entry.kind != EntryKind::LtoIr)
        dropKernelsOf(entry, fatBinary, missing);
  for (const auto& [symbol, object] : missing)
    warn(
        "{}: the kernel {} is in no image of {}, so its launch will fail\n  link the device "
        "object of its source too",
        object, readableName(symbol), fatBinary);
}

}  // namespace fatlink::nvidia
