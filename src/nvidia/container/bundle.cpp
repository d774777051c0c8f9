// Writes the fat binary: first the standard container of linked machine code, then the relocatable
// containers that the driver links by itself on a GPU that the machine code does not fit.
//
// From each of those the driver takes the newest PTX that the GPU can run. Container N therefore
// holds module N of every architecture, and an architecture with fewer modules is padded with empty
// ones, so that the driver never mixes the sources of two architectures.
#include <algorithm>
#include <deque>
#include <set>

#include "nvidia/archs.h"
#include "nvidia/container/device_file.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/elf.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

struct LinkedImage {
  std::string path;
  MappedFile mapping;
  DeviceFile file;
  Arch arch;
  std::vector<Entry> ptx;
};

LinkedImage readImage(const std::string& path) {
  LinkedImage image{path, MappedFile(path)};
  image.file = readDeviceFile(image.mapping.bytes(), path);
  if (elfKindOf(image.file.code) != ElfKind::LinkedCubin)
    fail("{}: not a linked image\n  bundle takes what 'fatlink link' writes", path);
  readElf(path, {image.file.code, nullptr});
  if (image.file.arch.empty()) expectBareCubin(image.file.code, path);
  image.arch = image.file.arch.empty() ? Arch{processorOfCubin(image.file.code)}
                                       : archNamed(image.file.arch);
  for (const Container& container : readContainers(image.file.ptx, path))
    image.ptx.insert(image.ptx.end(), container.entries.begin(), container.entries.end());
  return image;
}

std::vector<LinkedImage> readImages(const Strings& paths) {
  std::vector<LinkedImage> images;
  for (const std::string& path : paths) {
    LinkedImage image = readImage(path);
    for (const LinkedImage& other : images)
      if (other.arch.processor == image.arch.processor &&
          ((other.arch.machineCode && image.arch.machineCode) ||
           (other.arch.ptx && image.arch.ptx)))
        fail("two images for sm_{}: {} and {}", image.arch.processor, other.path, path);
    images.push_back(std::move(image));
  }
  return images;
}

class Packer {
 public:
  explicit Packer(const Session& session)
      : session_(session), pipeline_(toolkitPipeline(session)), scratch_(session.keepTemps) {}

  // Returns the path of the container.
  std::string packMachineCode(const std::vector<LinkedImage>& images,
                              Compression compression) const {
    Strings arguments{"-link"};
    if (compression != Compression::Default)
      arguments.emplace_back(compression == Compression::All ? "-compress-all" : "-compress=false");
    for (const LinkedImage& image : images)
      if (image.arch.machineCode) arguments.push_back(stage("elf", image.arch, image.file.code));
    return pack(arguments, "linked.fatbin");
  }

  std::string packPtx(const std::vector<LinkedImage>& images) {
    size_t count = 0;
    for (const LinkedImage& image : images) count = std::max(count, image.ptx.size());
    std::vector<std::vector<Entry>> containers(count);
    for (const LinkedImage& image : images) {
      if (image.ptx.empty()) continue;
      std::vector<Entry> modules = image.ptx;
      if (modules.size() < count) modules.resize(count, emptyModule(image));
      for (size_t i = 0; i < count; ++i) containers[i].push_back(modules[i]);
    }
    std::string bytes;
    for (const std::vector<Entry>& entries : containers) bytes += makeContainer(entries);
    return bytes;
  }

 private:
  std::string stage(std::string_view kind, const Arch& arch, std::string_view bytes) const {
    const std::string path = scratch_.file(format("sm_{}.{}", arch.processor, kind));
    writeFile(path, bytes);
    return format("--image3=kind={},sm={},file={}", kind, arch.processor, path);
  }

  std::string pack(Strings arguments, std::string_view name) const {
    std::string path = scratch_.file(name);
    append(arguments, {"-64", "--cmdline=--compile-only", "--create=" + path});
    session_.runTool(pipeline_.tool("fatbinary", arguments), "write the fat binary");
    return path;
  }

  Entry emptyModule(const LinkedImage& image) {
    const std::string text = format(".version {}\n.target sm_{}\n.address_size 64\n",
                                    image.ptx.front().version, image.arch.processor);
    const std::string path = pack({"--device-c", stage("ptx", image.arch, text)}, "empty.fatbin");
    return readContainers(padding_.emplace_back(readFile(path)), path).at(0).entries.at(0);
  }

  const Session& session_;
  Pipeline pipeline_;
  TempDir scratch_;
  std::deque<std::string> padding_;
};

// A third party's container holds all its architectures, so several images may bring the same one.
std::vector<std::string_view> distinctLibraries(const std::vector<LinkedImage>& images) {
  std::vector<std::string_view> libraries;
  std::set<std::string_view> seen;
  for (const LinkedImage& image : images)
    for (const Container& container : readContainers(image.file.libraries, image.path))
      if (seen.insert(container.bytes).second) libraries.push_back(container.bytes);
  return libraries;
}

}  // namespace

void bundle(const Session& session, const BundleJob& job) {
  const std::vector<LinkedImage> images = readImages(job.images);
  Packer packer(session);
  const std::string linked = packer.packMachineCode(images, job.compression);
  if (session.dryRun) return;
  const MappedFile machineCode(linked);
  expectWholeFatBinary(machineCode.bytes());
  const std::string ptx = packer.packPtx(images);
  std::vector<std::string_view> pieces = distinctLibraries(images);
  pieces.insert(pieces.begin(), {machineCode.bytes(), ptx});
  writePieces(job.output, pieces);
}

}  // namespace fatlink::nvidia
