#include "inspect/reading.h"

#include <fnmatch.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <map>
#include <set>

#include "inspect/causes.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "vendor/vendor.h"

namespace fatlink {
namespace {

void collectImages(std::string_view bytes, const std::string& name, const Launch& launch,
                   std::vector<Image>& images) {
  stopIfInterrupted();
  for (const Vendor* vendor : vendors())
    for (Image& image : vendor->reader.inspect(bytes, name, launch))
      images.push_back(std::move(image));
}

// A library that others may link device code against holds both its image and its objects.
void dropWhatIsLinkedToo(std::vector<Image>& images) {
  std::set<std::pair<std::string, std::string>> linked;
  for (const Image& image : images) {
    if (image.kind != ImageKind::Linked) continue;
    for (const Kernel& kernel : image.kernels) linked.emplace(image.arch, kernel.symbol);
    for (const Function& function : image.functions) linked.emplace(image.arch, function.symbol);
  }
  std::erase_if(images, [&](Image& image) {
    if (image.kind != ImageKind::Object) return false;
    const auto isLinked = [&](const auto& item) {
      return linked.contains({image.arch, item.symbol});
    };
    const bool any = std::erase_if(image.kernels, isLinked) > 0 ||
                     std::ranges::any_of(image.functions, isLinked);
    return any && image.kernels.empty();
  });
}

// One entry for all of a file's PTX or bitcode of one architecture.
void mergeIntermediates(std::vector<Image>& images) {
  std::map<std::pair<std::string, std::string>, size_t> first;
  std::vector<Image> merged;
  for (Image& image : images) {
    const bool mergeable = image.kind == ImageKind::Intermediate;
    if (mergeable && !first.try_emplace({image.origin, image.arch}, merged.size()).second)
      merged[first[{image.origin, image.arch}]].size += image.size;
    else
      merged.push_back(std::move(image));
  }
  images = std::move(merged);
}

void sumOwnSharedMemory(Image& image) {
  for (Function& function : image.functions)
    for (const uint32_t variable : function.variables)
      function.own.sharedMemory += image.variables[variable].size;
}

std::string asGlob(const std::string& pattern) {
  std::string glob = "*";
  for (const char c : pattern) {
    if (c == '[' || c == '\\') glob += '\\';
    glob += c;
  }
  return glob + "*";
}

}  // namespace

std::vector<Image> readImagesOf(const std::string& path, const Launch& launch) {
  const MappedFile file(path);
  std::vector<Image> images;
  if (isArchive(file.bytes()))
    for (const ArchiveMember& member : readArchive(path, file.bytes()))
      collectImages(member.bytes, member.name, launch, images);
  else
    collectImages(file.bytes(), path, launch, images);
  if (images.empty()) fail("{}: holds no AMD or NVIDIA device code", path);
  dropWhatIsLinkedToo(images);
  mergeIntermediates(images);
  for (Image& image : images) {
    propagateSpills(image);
    sumOwnSharedMemory(image);
  }
  return images;
}

bool looksLikeArch(const std::string& typed) {
  return std::ranges::any_of(vendors(), [&](const Vendor* vendor) {
    return vendor->archs.canonical(llvm::StringRef(typed).lower()).has_value();
  });
}

bool namesArch(const std::string& typed, const std::string& arch) {
  std::string name = llvm::StringRef(typed).lower();
  if (name == arch) return true;
  for (const Vendor* vendor : vendors()) name = vendor->archs.canonical(name).value_or(name);
  return name == arch || arch.starts_with(name + ":") || name.starts_with(arch + "+");
}

std::set<std::string> chooseArchs(const std::set<std::string>& present, const Strings& typed) {
  const Strings names = split(join(typed, ","), ",; ");
  if (names.empty()) return present;
  std::set<std::string> chosen;
  for (const std::string& name : names) {
    const auto isNamed = [&](const std::string& arch) { return namesArch(name, arch); };
    if (std::ranges::none_of(present, isNamed))
      fail("no code for {}\n  there is code for {}", name,
           join({present.begin(), present.end()}, ", "));
    std::ranges::copy_if(present, std::inserter(chosen, chosen.end()), isNamed);
  }
  return chosen;
}

bool NameFilter::matches(std::string_view name, std::string_view symbol) const {
  return patterns_.empty() || std::ranges::any_of(patterns_, [&](const std::string& pattern) {
           const std::string glob = asGlob(pattern);
           return fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0 ||
                  fnmatch(glob.c_str(), std::string(symbol).c_str(), 0) == 0;
         });
}

}  // namespace fatlink
