// Packs linked images into the offload bundle that the HIP runtime loads.
#include <llvm/BinaryFormat/ELF.h>

#include "amdgpu/steps.h"
#include "amdgpu/target.h"
#include "amdgpu/toolchain.h"
#include "elf/reader.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::amdgpu {
namespace {

Target targetOfImage(const std::string& path) {
  const MappedFile file(path);
  if (elfHeaderOf(file.bytes()).type != llvm::ELF::ET_DYN)
    fail("{}: not a linked image\n  bundle takes what 'fatlink link' writes", path);
  // The section headers come last, so a file cut short fails here.
  Target target = Target::ofElfFlags(readElf(path, file.bytes(), ElfDepth::Sections).flags);
  if (!findProcessor(target.processor))
    fail("{}: is for {}, which this fatlink does not know", path, target.processor);
  return target;
}

std::vector<Target> distinctTargets(const Strings& images) {
  std::vector<Target> targets;
  for (const std::string& image : images) {
    const Target target = targetOfImage(image);
    for (size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] == target) fail("two images for {}: {} and {}", target.id(), images[i], image);
      if (targets[i].overlaps(target))
        fail("{} and {} overlap, so {} and {} cannot share a fat binary", targets[i].id(),
             target.id(), images[i], image);
    }
    targets.push_back(target);
  }
  return targets;
}

}  // namespace

void bundle(const Session& session, const BundleJob& job) {
  // A HIP bundle has an empty entry for the host, whose triple no runtime reads.
  std::string ids = "-targets=host-x86_64-unknown-linux-gnu";
  for (const Target& target : distinctTargets(job.images))
    ids += ",hipv4-amdgcn-amd-amdhsa--" + target.id();

  Command command{{llvmTool(session.toolchain(), "clang-offload-bundler"), "-type=o",
                   "-bundle-align=4096", ids, "-input=/dev/null"}};
  for (const std::string& image : job.images) command.argv.push_back("-input=" + image);
  command.argv.push_back("-output=" + job.output);
  if (job.compression == Compression::All) {
    command.argv.emplace_back("-compress");
    // Newer bundlers default to format 3, which the HIP 6 runtime cannot load.
    if (environmentVariable("COMPRESSED_BUNDLE_FORMAT_VERSION").empty())
      command.environment = {"COMPRESSED_BUNDLE_FORMAT_VERSION=2"};
  }
  session.runTool(command, "write the fat binary");
}

}  // namespace fatlink::amdgpu
