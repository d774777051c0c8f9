// What fatlink reads from cubins and from the host objects that nvcc makes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fatlink::nvidia {

enum class ElfKind : uint8_t { None, Host, RelocatableCubin, LinkedCubin };

ElfKind elfKindOf(std::string_view bytes);

// The views point into the bytes that were read.
struct ElfContents {
  std::vector<std::string_view> defined;  // Global and weak symbols.
  std::vector<std::string_view> undefined;
  bool hasKernelOrVariable = false;
  std::multimap<std::string_view, std::string_view> sections;
};

// Throws, naming `name`, if the file is damaged.
ElfContents readElf(std::string_view bytes, const std::string& name);

// Throws if the cubin is cut short, as NVIDIA's tools leave it on a full disk without failing, or
// if the remains of a trailer follow it, whose PTX would be lost in silence.
void expectBareCubin(std::string_view bytes, const std::string& name);

// "90a", for a cubin that fatlink did not make.
std::string processorOfCubin(std::string_view bytes);

}  // namespace fatlink::nvidia
