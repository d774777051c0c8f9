#include "amdgpu/compile/back_end.h"

#include "amdgpu/compile/cc1_flags.h"
#include "core/pure_jobs.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/installation.h"

namespace fatlink::amdgpu {

Action BackEnd::action(CutOff cutOff, std::string digest, uint64_t kernels) const {
  const Plugin second{plugin.path, PluginMode::Piece, {}, {"-fatlink-round=second"}};
  return {.command = {argv + plugin.modeFlags()},
          .then = linkTimeArgv.empty() ? Strings() : linkTimeArgv + second.modeFlags(),
          .tool = tool,
          .outputs = {"object", "warnings"},
          .cutOff = cutOff,
          .digest = std::move(digest),
          .toolPaths = {plugin.pathFlags()},
          .toolFiles = {plugin.path},
          .isHeavy = true,
          .kernels = kernels};
}

BackEnd backEndOf(const Session& session, const Strings& frontEnd, const Plugin& plugin,
                  const std::string& source) {
  const bool emitsObject = contains(frontEnd, "-emit-obj");
  BackEnd backEnd{.argv = {frontEnd.front()}, .plugin = plugin};
  backEnd.tool = hashOf({session.toolchain().build, plugin.path.empty() ? "" : pluginDigest(),
                         sourceDigest("amdgpu")});
  backEnd.target = join(valuesOf(frontEnd, "-target-cpu"), "");
  backEnd.subject = format("{} for {}", source, backEnd.target);
  for (const std::string& feature : valuesOf(frontEnd, "-target-feature"))
    if (feature.ends_with("xnack") || feature.ends_with("sramecc"))
      backEnd.subject += format(":{}{}", feature.substr(1), feature.front());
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
  if (!emitsObject && !contains(frontEnd, "-emit-llvm-bc"))
    backEnd.refusal = {Reason::OtherAction, "it writes neither an object nor bitcode"};
  else if (const std::string unknown = firstUnknownFlag(judged, pureHipFlags()); !unknown.empty())
    backEnd.refusal = {Reason::UnknownFlag, "fatlink does not know all that {} does", unknown};
  else if (plugin.path.empty())
    backEnd.refusal = {Reason::NoLlvmHeaders, "the compiler's LLVM headers are not installed"};
  else
    backEnd.refusal = Session::refusal();
  // Without -main-file-name, clang -cc1 refuses a second action.
  backEnd.argv.emplace_back(emitsObject ? "-emit-obj" : "-emit-llvm-bc");
  return backEnd;
}

}  // namespace fatlink::amdgpu
