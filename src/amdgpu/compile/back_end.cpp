#include "amdgpu/compile/back_end.h"

#include "amdgpu/compile/cc1_flags.h"
#include "core/pure_jobs.h"
#include "support/argv.h"
#include "support/error.h"

namespace fatlink::amdgpu {

// The store names the plugin after its contents.
ActionKey BackEnd::key(const Toolchain& toolchain) const {
  return ActionKey(toolchain.buildOnly(), "back end")
      .add(fileName(plugin.path))
      .add(plugin.modeFlags())
      .add(Strings(argv.begin() + 1, argv.end()))
      .add(linkTimeArgv);
}

BackEnd backEndOf(const Strings& frontEnd, const Plugin& plugin, const std::string& source) {
  const bool emitsObject = contains(frontEnd, "-emit-obj");
  BackEnd backEnd{.argv = {frontEnd.front()}, .plugin = plugin};
  backEnd.subject = format("{} for {}", source, join(valuesOf(frontEnd, "-target-cpu"), ""));
  for (const Cc1Flag& flag : cc1FlagsOf(frontEnd)) {
    const std::string& name = flag.argv.front();
    if (name == "-w") {
      backEnd.ignoresWarnings = true;
    } else if (flag.scope == Cc1Scope::BackEnd && name != "-emit-llvm-bc" && name != "-emit-obj") {
      append(backEnd.argv, flag.argv);
    }
  }
  // A GPU's bitcode is the same kind of output with LTO as without.
  Strings judged(backEnd.argv.begin() + 1, backEnd.argv.end());
  if (contains(frontEnd, "-fcuda-is-device"))
    std::erase_if(judged, [](const std::string& flag) {
      return flag == "-flto=full" || flag == "-flto-unit";
    });
  const std::string unknown = firstUnknownFlag(judged);
  if (!emitsObject && !contains(frontEnd, "-emit-llvm-bc"))
    backEnd.refusal = "it writes neither an object nor bitcode";
  else if (!unknown.empty())
    backEnd.refusal = format("fatlink does not know all that {} does", unknown);
  else if (!plugin.path.empty())
    backEnd.refusal.clear();
  // Without -main-file-name, clang -cc1 refuses a second action.
  backEnd.argv.emplace_back(emitsObject ? "-emit-obj" : "-emit-llvm-bc");
  return backEnd;
}

}  // namespace fatlink::amdgpu
