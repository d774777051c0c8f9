#include "amdgpu/compile/link_time.h"

#include "amdgpu/compile/clang.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

namespace fatlink::amdgpu {

Strings linkTimeCommand(const Session& session, const LldCommand& lld) {
  const auto probe = [&](const Flags&) {
    return bitcodeCommand(session.toolchain(), lld.arch, lld.flags.without({Role::DeviceLinker})) +
           Strings{"-x", "ir"};
  };
  return backEndOf(session, probeFrontEnd(session, probe, {}), {}, "").argv;
}

std::string generateWithLld(const Session& session, Strings lld, const Generated& module,
                            const std::string& path) {
  replaceArgument(lld, path, {format("{}module.bc", kActionDirectory)});
  setValue(lld, "-o", format("{}image", kActionDirectory));
  lld.push_back(format("--lto-obj-path={}module.o", kActionDirectory));
  // Assembly that includes a file finds it from the user's directory.
  const Action action{
      .command = {lld, {}, module.isRepeatable ? "" : absolutePath(".")},
      .tool = hashOf({session.toolchain().build, session.cache->identityOf(lld.front()),
                      sourceDigest("amdgpu")}),
      .inputs = {{"module.bc", readFile(path)}},
      .outputs = {"module.o"},
      .isHeavy = true,
      .label = {"link-time code generation"}};
  const Result result = module.isRepeatable ? session.run(action) : session.execute(action);
  if (result.status != 0) throw Refusal(Reason::ToolFailed, "{} failed", fileName(lld.front()));
  writeFile(path, result.outputs.front());
  restoreChecksums(module, path);
  return result.output;
}

}  // namespace fatlink::amdgpu
