// The metadata note of a code object: MessagePack on disk, JSON values here.
#pragma once

#include <llvm/Support/JSON.h>

#include "amdgpu/object.h"

namespace fatlink::amdgpu {

// Empty if the object has no such note. Throws if it is damaged.
llvm::json::Object readMetadata(const Object& object);

// Every such note: an image that lld linked by itself has one for each of its objects.
std::vector<llvm::json::Object> readMetadataNotes(const Object& object);

// The contents of a .note section.
std::string encodeMetadataNote(const llvm::json::Value& metadata);

}  // namespace fatlink::amdgpu
