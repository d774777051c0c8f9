#include "nvidia/compile/lost_speed.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <set>

#include "nvidia/cubin.h"
#include "support/error.h"
#include "support/text.h"

namespace fatlink::nvidia {
namespace {

std::set<std::string> functionsWithSetmaxnreg(std::string_view ptx) {
  const llvm::Regex header(R"(^(\.[a-z]+ +)?\.(entry|func) +(\([^)]*\) *)?([^ (]+))");
  std::set<std::string> functions;
  llvm::StringRef current;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    if (llvm::SmallVector<llvm::StringRef> parts;
        line.starts_with(".") && header.match(line, &parts))
      current = parts[4];
    else if (line.contains("setmaxnreg."))
      functions.insert(readableName(current));
  }
  return functions;
}

}  // namespace

std::string warningOfLostSpeed(const std::string& source, std::string_view messages,
                               std::string_view ptx) {
  Strings losses;
  for (const llvm::StringRef line : llvm::split(messages, '\n')) {
    if (line.contains("'setmaxnreg' ignored to maintain compatibility")) {
      const std::set<std::string> functions = functionsWithSetmaxnreg(ptx);
      losses.push_back("ignored setmaxnreg" +
                       (functions.empty() ? "" : " in " + llvm::join(functions, ", ")));
    } else if (line.contains("wgmma.mma_async instructions are serialized")) {
      losses.push_back("serialised wgmma in " + readableName(line.split('\'').second.rtrim("'")));
    }
  }
  if (losses.empty()) return "";
  const std::set<std::string> distinct(losses.begin(), losses.end());
  return format(
      "fatlink: warning: {}: ptxas {}\n  relocatable device code can cause this, and make a kernel "
      "several times "
      "slower\n  if the source needs no device symbol of another file, compile it with "
      "--standalone-source (STANDALONE_SOURCES in CMake, standalone=True in a spec)\n",
      source, llvm::join(distinct, ", and "));
}

}  // namespace fatlink::nvidia
