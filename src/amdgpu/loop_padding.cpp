// No instruction is decoded, so a literal may be taken for a branch. Two equal functions could then
// still seem to differ, as they would with their padding.
#include "amdgpu/loop_padding.h"

#include <llvm/Support/Endian.h>

#include <optional>

namespace fatlink::amdgpu {
namespace {

constexpr uint32_t kNop = 0xbf800000;
constexpr size_t kWord = 4;
constexpr uint64_t kLoopAlignment = 64;

// s_branch and s_cbranch_* hold their distance in words, from the next instruction.
std::optional<size_t> targetOf(const std::vector<uint32_t>& words, size_t at, bool isGfx10) {
  const uint32_t opcode = (words[at] >> 16) - (kNop >> 16);
  const size_t target = at + 1 + static_cast<int16_t>(words[at]);
  const bool isBranch =
      isGfx10 ? opcode == 2 || (opcode >= 4 && opcode <= 9) : opcode >= 0x20 && opcode <= 0x26;
  return isBranch && target < words.size() ? std::optional(target) : std::nullopt;
}

}  // namespace

void removeLoopPadding(std::string_view processor, Symbol& function, Section& section,
                       std::span<char> code) {
  if (!processor.starts_with("gfx1")) return;
  const bool isGfx10 = processor.starts_with("gfx10");
  std::vector<uint32_t> words(code.size() / kWord);
  for (size_t at = 0; at < words.size(); ++at)
    words[at] = llvm::support::endian::read32le(&code[at * kWord]);

  std::vector<bool> isPadding(words.size());
  for (size_t at = 0; at < words.size(); ++at) {
    size_t loop = targetOf(words, at, isGfx10).value_or(0);
    if ((section.address + function.value + (loop * kWord)) % kLoopAlignment == 0)
      while (loop > 0 && words[loop - 1] == kNop) isPadding[--loop] = true;
  }
  std::vector<size_t> places{0};
  for (const bool isDropped : isPadding) places.push_back(places.back() + (isDropped ? 0 : 1));

  for (size_t at = 0; at < words.size(); ++at) {
    uint32_t word = words[at];
    if (const std::optional<size_t> target = targetOf(words, at, isGfx10))
      word = (word & 0xffff0000) | static_cast<uint16_t>(places[*target] - places[at] - 1);
    llvm::support::endian::write32le(&code[places[at] * kWord], word);
  }
  for (Relocation& relocation : section.relocations)
    if (const uint64_t offset = relocation.offset - function.value; offset < words.size() * kWord)
      relocation.offset = function.value + (places[offset / kWord] * kWord);
  function.size -= (words.size() - places.back()) * kWord;
}

}  // namespace fatlink::amdgpu
