// The AMD device link. It generates no code for native objects: it works out what each kernel needs
// from the objects' summaries, writes that into copies of them, and has lld lay those out.
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Endian.h>

#include "amdgpu/link/image.h"
#include "amdgpu/link/kernel_limits.h"
#include "amdgpu/link/members.h"
#include "amdgpu/metadata.h"
#include "amdgpu/steps.h"
#include "core/link_record.h"
#include "support/error.h"

namespace fatlink::amdgpu {
namespace {

std::vector<uint32_t> nodesOf(const std::vector<KernelEntry>& kernels) {
  std::vector<uint32_t> nodes;
  nodes.reserve(kernels.size());
  for (const KernelEntry& kernel : kernels) nodes.push_back(kernel.node);
  return nodes;
}

std::vector<MetadataMap> metadataOf(const std::vector<LinkedKernel>& kernels) {
  std::vector<MetadataMap> maps;
  maps.reserve(kernels.size());
  for (const LinkedKernel& kernel : kernels) maps.push_back(kernel.metadata);
  return maps;
}

Patch ldsPatch(const Program& program, const LdsSite& site, const LdsLayout& layout) {
  const uint32_t type = site.relocation.type;
  if (type != llvm::ELF::R_AMDGPU_ABS32_LO && type != llvm::ELF::R_AMDGPU_ABS32)
    fail("{}: an LDS address has the unknown relocation type {}",
         program.objects()[site.object].name, type);
  std::string address(4, '\0');
  llvm::support::endian::write32le(address.data(),
                                   layout.addresses[site.variable] + site.relocation.addend);
  return {site.section, site.relocation.offset, address};
}

std::vector<std::vector<Patch>> patchesFor(const Program& program, const Reached& reach,
                                           const LdsLayout& layout,
                                           const std::vector<LinkedKernel>& kernels) {
  std::vector<std::vector<Patch>> patches(program.objects().size());
  for (const LdsSite& site : reach.ldsSites)
    patches[site.object].push_back(ldsPatch(program, site, layout));
  for (const LinkedKernel& kernel : kernels) {
    const Symbol& symbol = program[kernel.descriptor];
    patches[kernel.descriptor.object].push_back(
        {symbol.section, symbol.value, std::string(kernel.fields.bytes())});
  }
  return patches;
}

LinkRecord recordOf(const LinkGraph& graph, const LdsLayout& layout) {
  LinkRecord record{graph.functions};
  for (size_t i = 0; i < graph.variables.size(); ++i)
    record.variables.push_back(
        {graph.variables[i].name, layout.addresses[i], graph.variables[i].size});
  return record;
}

}  // namespace

void link(const Session& session, const LinkJob& job) {
  const Target target = *Target::parse(job.arch);
  const Processor& processor = target.rules();
  if (session.dryRun) return session.runTool(lldCommand(session, job, job.inputs), "link");

  std::vector<Object> objects = readInputs(session, job);
  checkCompatible(objects, target);
  const Program program(std::move(objects));
  const LdsSymbols lds(program);
  const Reached reach = findReached(program, lds, findLiveSections(program, lds));
  const std::vector<Needs> needs = needsOf(reach.graph, nodesOf(reach.kernels));
  const LdsLayout layout = layOutLds(reach.graph.variables, needs, processor.ldsPerWorkgroup);

  Metadata metadata;
  std::vector<LinkedKernel> kernels = readKernels(program, reach.kernels, metadata);
  checkKernelLimits(reach.graph, kernels, needs, layout, processor, session.warnsOfCode);
  for (size_t i = 0; i < kernels.size(); ++i)
    applyNeeds(kernels[i], needs[i], layout.sizes[i], processor, metadata.hasPrintfFormats());

  writeImage(session, job, program,
             {patchesFor(program, reach, layout, kernels),
              metadata.encode(metadataOf(kernels), target.id()),
              encodeLinkRecord(recordOf(reach.graph, layout))});
}

}  // namespace fatlink::amdgpu
