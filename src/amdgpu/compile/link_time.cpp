#include "amdgpu/compile/link_time.h"

#include "amdgpu/compile/clang.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/stopwatch.h"

namespace fatlink::amdgpu {

Strings linkTimeCommand(const Toolchain& toolchain, const LldCommand& lld) {
  const auto probe = [&](const Flags&) {
    return bitcodeCommand(toolchain, lld.arch, lld.flags.without({Role::DeviceLinker})) +
           Strings{"-x", "ir"};
  };
  return backEndOf(probeFrontEnd(toolchain, probe, {}), {}, "").argv;
}

std::string generateWithLld(const Session& session, const BackEnd& backEnd, Strings lld,
                            const Generated& module, const std::string& path) {
  const ActionKey key =
      ActionKey(session.toolchain(), "lld").add(backEnd.linkTimeArgv).add(MappedFile(path).bytes());
  if (const std::optional<StoredCode> code = module.isRepeatable ? findCode(key) : std::nullopt) {
    countReuse(*code, 0);
    writeFile(path, code->object);
    return "";
  }
  setValue(lld, "-o", path + ".image");
  lld.push_back("--lto-obj-path=" + path + ".native");
  const Stopwatch stopwatch;
  const Outcome outcome = session.attempt({lld}, Output::Capture);
  if (outcome.status != 0) fail("{} failed", fileName(lld.front()));
  const uint64_t took = stopwatch.milliseconds();
  copyFile(path + ".native", path);
  if (module.isRepeatable && outcome.output.empty()) putCode(key, {readFile(path), "", took}, 0);
  return outcome.output;
}

}  // namespace fatlink::amdgpu
