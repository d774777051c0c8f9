#include "nvidia/known_flags.h"

#include <llvm/ADT/StringRef.h>

#include "nvidia/flags.h"
#include "support/error.h"
#include "support/response_files.h"

namespace fatlink::nvidia {
namespace {

struct ToolOptions {
  std::string_view flag;       // By which nvcc hands them on.
  std::string_view variables;  // From which it takes more.
  std::string_view names;      // Without their dashes.
};

// Those of ptxas are from its --help. The front ends have none, so only the usual ones are listed.
constexpr ToolOptions kTools[] = {
    {"-Xptxas", "PTXAS_FLAGS OCG_FLAGS",
     "O0 O1 O2 O3 O4 O opt-level Ofc Ofast-compile allow-expensive-optimizations c compile-only "
     "dlcm def-load-cache dscm def-store-cache flcm force-load-cache fscm force-store-cache "
     "disable-optimizer-consts disable-optimizer-constants no-bb-merge dont-merge-basicblocks "
     "fmad maxrregcount func-maxrregcount device-function-maxrregcount maxntid minnctapersm "
     "override-directive-values regUsageLevel register-usage-level opt-fp-atomics "
     "optimize-float-atomics pic position-independent-code preserve-relocs ret-end return-at-end "
     "device-stack-protector sp-bounds-check split-compile lineinfo generate-line-info g "
     "device-debug suppress-debug-info v verbose w disable-warnings Werror warning-as-error "
     "warn-double-usage warn-on-double-precision-use warn-lmem-usage warn-on-local-memory-usage "
     "warn-spills warn-on-spills suppress-double-demote-warning suppress-stack-size-warning "
     "suppress-async-bulk-multicast-advisory-warning suppress-sparse-mma-advisory-info"},
    {"-Xcudafe", "CUDAFE_FLAGS",
     "diag_suppress diag_remark diag_warning diag_error display_error_number promote_warnings "
     "no_warnings w remarks error_limit pending_instantiations"},
    {"-Xcicc", "NVVM_FLAGS", "O0 O1 O2 O3"},
};

// A word without a dash is the value of the option before it.
bool isKnownOption(const ToolOptions& tool, llvm::StringRef word) {
  if (!word.starts_with("-")) return isWord(word);
  return contains(split(tool.names, " "), word.ltrim('-').split('=').first);
}

}  // namespace

Flags withFlagsOfEnvironment(const Toolchain& toolchain, const Flags& flags) {
  Flags all = nvccFlagTable().parse(splitArguments(toolchain.variable("NVCC_PREPEND_FLAGS")));
  all.add(flags);
  all.add(nvccFlagTable().parse(splitArguments(toolchain.variable("NVCC_APPEND_FLAGS"))));
  return all;
}

std::optional<Refusal> refusalOfFlags(const Toolchain& toolchain, const Flags& flags) {
  const auto refusal = [](const std::string& flag) {
    return Refusal(Reason::UnknownFlag, "fatlink does not know all that {} does", flag);
  };
  for (const Flag& flag : flags)
    if (!flag.isKnown() || flag.name() == "-objtemp") return refusal(flag.argv.front());
  for (const ToolOptions& tool : kTools) {
    Strings values;
    for (const Flag& flag : flags)
      if (flag.name() == tool.flag) values.push_back(flag.value);
    for (const std::string& name : split(tool.variables, " "))
      values.push_back(toolchain.variable(name));
    for (const std::string& word : split(join(values, " "), ", \""))
      if (!isKnownOption(tool, word)) return refusal(format("{} {}", tool.flag, word));
  }
  return std::nullopt;
}

}  // namespace fatlink::nvidia
