// From gfx10 on, the assembler aligns some loops with s_nop. A function that is no kernel may start
// at any word, so its padding depends on what lies before it in the image.
#pragma once

#include <span>

#include "elf/reader.h"

namespace fatlink::amdgpu {

// Closes the gaps in `code`, which holds the function's bytes, and mends its branches, its size and
// the offsets of its section's relocations.
void removeLoopPadding(std::string_view processor, Symbol& function, Section& section,
                       std::span<char> code);

}  // namespace fatlink::amdgpu
