#include "amdgpu/link/bitcode.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/LLVMBitCodes.h>
#include <llvm/Bitstream/BitstreamReader.h>

#include "support/expected.h"

namespace fatlink::amdgpu {
namespace {

bool enterBlock(llvm::BitstreamCursor& cursor, unsigned id, const std::string& name) {
  while (!cursor.AtEndOfStream()) {
    const llvm::BitstreamEntry entry = unwrap(cursor.advance(), name);
    if (entry.Kind == llvm::BitstreamEntry::Record) {
      unwrap(cursor.skipRecord(entry.ID), name);
    } else if (entry.Kind != llvm::BitstreamEntry::SubBlock) {
      break;
    } else if (entry.ID == id) {
      check(cursor.EnterSubBlock(id), name);
      return true;
    } else {
      check(cursor.SkipBlock(), name);
    }
  }
  return false;
}

// The functions' attributes, as text. Loading the module would fail on a newer LLVM's bitcode.
std::string attributesIn(const std::string& name, std::string_view bytes) {
  constexpr size_t kMagicSize = 4;
  llvm::BitstreamCursor cursor(llvm::StringRef(bytes).drop_front(kMagicSize));
  std::string text;
  if (!enterBlock(cursor, llvm::bitc::MODULE_BLOCK_ID, name) ||
      !enterBlock(cursor, llvm::bitc::PARAMATTR_GROUP_BLOCK_ID, name))
    return text;
  for (;;) {
    const llvm::BitstreamEntry entry = unwrap(cursor.advanceSkippingSubblocks(), name);
    if (entry.Kind != llvm::BitstreamEntry::Record) return text;
    llvm::SmallVector<uint64_t> fields;
    unwrap(cursor.readRecord(entry.ID, fields), name);
    text.append(fields.begin(), fields.end());
  }
}

}  // namespace

bool isBitcode(std::string_view bytes) {
  return llvm::identify_magic(bytes) == llvm::file_magic::bitcode;
}

std::optional<BitcodeTarget> targetOfBitcode(const std::string& name, std::string_view bytes) {
  // From LLVM 23 on, a triple may also name its processors, as amdgpu9.42-amd-amdhsa does.
  const std::string triple = unwrap(llvm::getBitcodeTargetTriple({bytes, name}), name);
  if (!triple.starts_with("amdgcn") && !triple.starts_with("amdgpu")) return std::nullopt;
  const std::string attributes = attributesIn(name, bytes);
  const llvm::StringRef key = llvm::StringLiteral::withInnerNUL("target-cpu\0");
  // clang gives every kernel launch bounds.
  return {{llvm::StringRef(attributes).split(key).second.split('\0').first.str(),
           attributes.find("amdgpu-flat-work-group-size") != std::string::npos}};
}

}  // namespace fatlink::amdgpu
