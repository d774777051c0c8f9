// What fatlink reads from cubins, beyond what every ELF file has.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "elf/reader.h"

namespace fatlink::nvidia {

enum class ElfKind : uint8_t { None, Host, RelocatableCubin, ExtensibleCubin, LinkedCubin };

ElfKind elfKindOf(std::string_view bytes);

bool isVariable(const Symbol& symbol);
bool hasKernelOrVariable(const ElfFile& cubin);

// Throws if the cubin is cut short, as NVIDIA's tools leave it on a full disk without failing, or
// if the remains of a trailer follow it, whose PTX would be lost in silence.
void expectBareCubin(std::string_view bytes, const std::string& name);

// The 90 of compute_90. nvlink gives an image the lowest among its inputs.
unsigned virtualArchOfCubin(std::string_view bytes, const std::string& name);

// "90a", for a cubin that fatlink did not make.
std::string processorOfCubin(std::string_view bytes);

}  // namespace fatlink::nvidia
