// The metadata notes of code objects, as "Code Object V5 Metadata" in AMDGPUUsage describes them.
#pragma once

#include <llvm/BinaryFormat/MsgPackDocument.h>

#include "amdgpu/object.h"

namespace fatlink::amdgpu {

// A handle: its copies are the same map, which lives as long as its Metadata.
using MetadataMap = llvm::msgpack::MapDocNode;

// Each gives its fallback, or nothing, if the key is missing or has a value of another kind.
uint64_t numberIn(MetadataMap map, llvm::StringRef key, uint64_t fallback = 0);
std::string_view textIn(MetadataMap map, llvm::StringRef key);
std::vector<MetadataMap> mapsIn(MetadataMap map, llvm::StringRef key);

void setMaps(MetadataMap map, llvm::StringRef key, const std::vector<MetadataMap>& maps);

// The notes of any number of objects. Its strings point into their bytes.
class Metadata {
 public:
  // Returns the object's kernels, from every note: an image that lld linked by itself has one for
  // each of its objects. Throws if a note is damaged.
  std::vector<MetadataMap> read(const Object& object);

  const std::vector<llvm::StringRef>& printfFormats() const { return printfFormats_; }
  bool hasPrintfFormats() const { return !printfFormats_.empty(); }

  // The contents of a .note section with these kernels, and every printf format that was read.
  // The rest is as in the first note, unless `targetId` is given.
  std::string encode(const std::vector<MetadataMap>& kernels, const std::string& targetId = "");

 private:
  llvm::msgpack::Document document_;
  std::vector<llvm::StringRef> printfFormats_;
};

}  // namespace fatlink::amdgpu
