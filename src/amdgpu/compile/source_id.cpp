#include "amdgpu/compile/source_id.h"

#include <llvm/Support/MD5.h>

#include "amdgpu/link/bitcode.h"
#include "amdgpu/steps.h"
#include "elf/reader.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

constexpr std::string_view kFixedSuffix = "fa711c4fa711c4fa";

Strings renamingFlags(std::string_view from, std::string_view to) {
  return {"-mllvm", format("-fatlink-rename={},{}", from, to)};
}

}  // namespace

// It is made of what clang makes its own of.
std::string withOwnId(const CompileRequest& request, std::string output,
                      const std::string& sharedId) {
  if (sharedId.empty()) return output;
  const std::string hash = hashOf(Strings{realPath(request.source)} + request.identity);
  replaceIdForLinks(output, sharedId, hash.substr(0, sharedId.size()));
  return output;
}

// As ASTContext::getCUIDHash() spells it.
SourceId::SourceId(const Strings& frontEnd) {
  if (const Strings ids = valuesAfter(frontEnd, "-cuid="); !ids.empty() && !ids.back().empty())
    suffix_ = format("{:x}", llvm::MD5Hash(ids.back()));
}

Strings SourceId::hidingFlags() const {
  return suffix_.empty() ? Strings() : renamingFlags(suffix_, kFixedSuffix);
}

void SourceId::restore(const Session& session, const BackEnd& backEnd,
                       const std::string& path) const {
  if (suffix_.empty()) return;
  std::string bytes = readFile(path);
  if (!isBitcode(bytes)) {
    if (!renameInElf(bytes, path, kFixedSuffix, suffix_))
      throw Refusal(Reason::IdInCode, "the code holds the source's id as data");
    return writeFile(path, bytes);
  }
  writeFile(path + ".bc", bytes);
  const Command command{
      backEnd.argv + Plugin{backEnd.plugin.path, PluginMode::Rename}.flagsFor(backEnd.argv) +
      renamingFlags(kFixedSuffix, suffix_) + Strings{"-w", "-x", "ir", path + ".bc", "-o", path}};
  if (session.execute({command}).status != 0)
    throw Refusal(Reason::ToolFailed, "cannot give the bitcode its id");
}

}  // namespace fatlink::amdgpu
