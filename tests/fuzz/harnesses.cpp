// Feeds libFuzzer's input to the parsers of the harness that FUZZ_HARNESS names. A parser may
// accept it or throw an Error; anything else is a finding. Files go to the current directory.
#include <llvm/ADT/StringExtras.h>

#include <cstdlib>
#include <map>

#include "admission/jobserver.h"
#include "amdgpu/compile/preamble.h"
#include "amdgpu/summary.h"
#include "core/manifest.h"
#include "inspect/diff.h"
#include "inspect/json.h"
#include "inspect/reading.h"
#include "inspect/report.h"
#include "inspect/tables.h"
#include "nvidia/flags.h"
#include "nvidia/link/link_inputs.h"
#include "nvidia/link/nvlink_messages.h"
#include "nvidia/link/shared_map.h"
#include "nvidia/nvcc.h"
#include "plan/timings.h"
#include "store/inputs.h"
#include "support/depfile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/response_files.h"
#include "vendor/arch_list.h"
#include "vendor/vendor.h"

namespace fatlink {
namespace {

// A step reads its inputs, and then stops for want of its tool.
const Session kWithoutTools = sessionFor(*vendors().front(), "/no/compiler", {}, openCache());

template <class Parse>
void attempt(Parse parse) {
  try {
    parse();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
}

// An input holds up to four files, joined as in seeds.py.
Strings writeFiles(const std::string& input) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(input).split(parts, "<next file>", 3);
  Strings paths;
  for (const llvm::StringRef part : parts)
    writeFile(paths.emplace_back(format("file{}", paths.size())), part);
  return paths;
}

void amdLink(const std::string& input) {
  const Strings paths = writeFiles(input);
  // Otherwise the checksum would stop every mutation at the door.
  for (const std::string& path : paths) attempt([&] { amdgpu::sealObject(path); });
  parseArchList({"gfx942"}).vendor->linker.link(kWithoutTools, {"gfx942", paths});
}

// The first file stands for what nvlink makes of the others.
void nvidiaLink(const std::string& input) {
  const Strings paths = writeFiles(input);
  const nvidia::Arch arch = nvidia::archNamed("sm_90");
  auto modules = nvidia::readModules({paths.begin() + 1, paths.end()}, arch, input.size() % 2 != 0);
  nvidia::pullMembers(modules, {});
  nvidia::withSharedMap(readFile(paths.front()), modules, arch);
}

void inspect(const std::string& input) {
  writeFile("file", input);
  const std::vector<Image> images = readImagesOf("file", {});
  const std::vector<ArchListing> listings = listByArch(images, {});
  formatJson(listings, 0);
  formatTables(listings, {.width = 80, .why = true});
}

void bundleAndEmbed(const std::string& input) {
  const Strings paths = writeFiles(input);
  const Vendor& vendor = vendorOfFile(paths.front());
  attempt([&] { vendor.linker.bundle(kWithoutTools, {paths}); });
  vendor.linker.embed(kWithoutTools, {paths.front(), {paths.begin() + 1, paths.end()}, "."});
}

// What people type and tools print. Each parser gets every input.
void text(const std::string& input) {
  attempt([&] { parseManifest(input, "file"); });
  attempt([&] { parseDepfile(input); });
  attempt([&] { parseArchList({input}); });
  attempt([&] { MakeFlags::parse(input); });
  attempt([&] { amdgpu::preamblesOf(input); });
  attempt([&] { nvidia::sortFlags(nvidia::nvccFlagTable().parse(splitArguments(input))); });
  attempt([&] { clangFlagTable().parse(splitArguments(input)); });
  attempt([&] { nvidia::parsePipeline("nvcc", input); });
  attempt([&] { nvidia::undefinedSymbols(input); });
  attempt([&] { nvidia::explain(input, {}); });
  if (input.find('/') != std::string::npos) return;  // It could name any file on this machine.
  writeFile("options", input);
  expandResponseFiles({"@options"});
}

// Text that fatlink wrote itself.
void records(const std::string& input) {
  makeDirectories("timings");
  writeFile("timings/file", input);
  attempt([&] { readTimings("."); });
  attempt([&] { InputChecker({}).unchanged(readFile("timings/file")); });
  attempt([&] { formatReport({.catalogues = {"timings/file"}}); });
  formatDiff(compare({}, readSnapshot("timings/file", {}), Thresholds({})), 80);
}

const std::map<std::string_view, void (*)(const std::string&)> kHarnesses{
    {"amd_link", amdLink},       {"nvidia_link", nvidiaLink},      {"amd_inspect", inspect},
    {"nvidia_inspect", inspect}, {"bundle_embed", bundleAndEmbed}, {"text", text},
    {"records", records}};

}  // namespace
}  // namespace fatlink

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto harness = fatlink::kHarnesses.at(std::getenv("FUZZ_HARNESS"));
  fatlink::attempt([&] { harness({data, size}); });
  return 0;
}
