#include "nvidia/whole_program.h"

#include <llvm/ADT/StringExtras.h>

#include "support/error.h"

namespace fatlink::nvidia {

std::optional<std::string> asWholeProgram(std::string_view text, const PtxModule& ptx) {
  const llvm::StringRef all = text;
  const auto isLent = [](const PtxFunction& function) {
    return !function.isKernel && !function.text.starts_with(".func");
  };
  if (!contains(trimmedLines(ptx.declarations), ".target sm_90a") ||
      !(all.contains("setmaxnreg.") || all.contains("wgmma.")) || all.contains(".const") ||
      std::ranges::any_of(ptx.functions, isLent) || !hasOnlyDirectCalls(ptx))
    return std::nullopt;

  std::string marks;
  for (const llvm::StringRef line : llvm::split(ptx.declarations, '\n')) {
    if (line.starts_with(".extern .shared") && line.ends_with("[];"))
      marks += format(".weak .global .b8 {}{};\n", kDynamicSharedMark,
                      line.drop_back(3).rsplit(' ').second.trim().str());
    else if ((line.starts_with(".extern") && !line.starts_with(".extern .func")) ||
             line.starts_with(".visible .shared") || line.contains("ref "))
      return std::nullopt;
  }
  return format("{}\n{}", all.split('\0').first.str(), marks);
}

}  // namespace fatlink::nvidia
