#include "build/batches.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "manifest.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

constexpr size_t kMostHashBits = 64;

bool hashBit(const std::string& name, size_t bit) {
  return ((std::stoull(hashOf({name}).substr(0, 16), nullptr, 16) >> bit) & 1) != 0;
}

// Batches are the leaves of a binary tree over the names' hashes, so a name's batch depends on no
// name outside its own branch.
void splitBatch(const Batch& batch, size_t most, std::vector<Batch>& leaves) {
  if (batch.names.empty()) return;
  if (batch.names.size() <= most || batch.label.size() == kMostHashBits)
    return leaves.push_back(batch);
  Batch zero{batch.label + "0", {}};
  Batch one{batch.label + "1", {}};
  for (const std::string& name : batch.names)
    (hashBit(name, batch.label.size()) ? one : zero).names.push_back(name);
  splitBatch(zero, most, leaves);
  splitBatch(one, most, leaves);
}

struct ListedSource {
  std::string path;
  std::string guard;
  bool hasHostCode = false;
  size_t weight = 0;  // Counts down from the manifest's first line to its last.
};

using ListedSources = std::map<std::string, ListedSource>;  // By the name in the manifest.

bool comesFromGenerator(const std::string& manifest) {
  return fileName(manifest) == "manifest.txt" &&
         isFile(directoryOf(manifest) + "/.fatlink-generated");
}

ListedSources listedSources(const ManifestRequest& request) {
  const std::filesystem::path folder =
      request.sourceDir.empty() ? directoryOf(request.manifest) : request.sourceDir;
  const std::vector<ManifestEntry> entries =
      parseManifest(readFile(request.manifest), request.manifest);
  ListedSources sources;
  size_t weight = entries.size();
  for (const ManifestEntry& entry : entries)
    sources.try_emplace(entry.file, absolutePath(folder / entry.file), entry.guard, false,
                        weight--);
  if (!comesFromGenerator(request.manifest)) return sources;

  // These apply their guards themselves, since the host needs a stub on every architecture.
  for (const std::string& name :
       split(readFile(directoryOf(request.manifest) + "/host_sources.txt"), "\n")) {
    const size_t listed = sources.contains(name) ? sources[name].weight : entries.size();
    sources[name] = {absolutePath(folder / name), "", true, listed};
  }
  return sources;
}

// Sources share a batch only if they share their headers: that is where the gain is, and it keeps
// one family's macros from another's code.
std::string groupOf(const ListedSource& source) {
  Strings key = isFile(source.path) ? trimmedLines(readFile(source.path)) : Strings();
  std::erase_if(key, [](const std::string& line) { return !line.starts_with("#include"); });
  append(key, {source.guard, source.hasHostCode ? "host" : "device"});
  return hashOf(key).substr(0, 8);
}

// The same in every build folder, for the sake of compiler caches and of __FILE__.
std::string batchText(const Strings& members, const std::string& folder,
                      const std::string& buildDir) {
  std::string text = "// A batch of sources, written by fatlink.\n";
  for (const std::string& member : members) {
    std::string path = member;
    if (member.starts_with(buildDir + "/"))
      path = (std::filesystem::relative(directoryOf(member), folder) / fileName(member))
                 .lexically_normal();
    if (path.find_first_of("\"\n") != std::string::npos)
      fail("cannot batch {}: #include cannot name it\n  set the batch size to 1", member);
    text += format("#include \"{}\"\n", path);
  }
  return text;
}

void removeOtherBatches(const std::string& folder, const std::vector<CompileUnit>& units) {
  if (!std::filesystem::is_directory(folder)) return;
  std::set<std::string> current;
  for (const CompileUnit& unit : units) current.insert(unit.source);
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::string name = file.path().filename();
    if (name.starts_with("batch-") && name.ends_with(".cu") && !current.contains(file.path()))
      std::filesystem::remove(file);
  }
}

// Returns its weight too.
std::pair<size_t, CompileUnit> unitOfBatch(const Batch& batch, const ListedSources& sources,
                                           const std::string& path, const std::string& buildDir) {
  const ListedSource& first = sources.at(batch.names.front());
  CompileUnit unit{batch.names.size() == 1 ? first.path : path, first.guard, first.hasHostCode, {}};
  size_t weight = 0;
  for (const std::string& name : batch.names) {
    unit.members.push_back(sources.at(name).path);
    weight += sources.at(name).weight;
  }
  if (batch.names.size() > 1) {
    makeDirectories(directoryOf(path));
    updateFile(path, batchText(unit.members, directoryOf(path), buildDir));
  }
  return {weight, unit};
}

}  // namespace

std::vector<Batch> divideIntoBatches(const Strings& names, unsigned size) {
  Batch all{"", names};
  std::ranges::sort(all.names);
  std::vector<Batch> batches;
  splitBatch(all, size + (size / 2), batches);
  return batches;
}

std::vector<CompileUnit> unitsOfManifest(const ManifestRequest& request) {
  const ListedSources sources = listedSources(request);
  const unsigned size = request.batchSize.value_or(
      comesFromGenerator(request.manifest) ? request.vendorBatchSize : 1);
  std::map<std::string, Strings> groups;
  for (const auto& [name, source] : sources)
    groups[size == 1 ? name : groupOf(source)].push_back(name);

  const std::string folder = absolutePath(request.batchDir);
  std::multimap<size_t, CompileUnit, std::greater<>> byWeight;
  for (const auto& [group, names] : groups)
    for (const Batch& batch : divideIntoBatches(names, size))
      byWeight.insert(unitOfBatch(batch, sources,
                                  format("{}/batch-{}-{}.cu", folder, group, batch.label),
                                  request.buildDir));

  std::vector<CompileUnit> units;
  units.reserve(byWeight.size());
  for (auto& [weight, unit] : byWeight) units.push_back(std::move(unit));
  removeOtherBatches(folder, units);
  return units;
}

}  // namespace fatlink
