// What a link knew about the code in its image, so that a kernel's figures can be explained later.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fatlink {

// The section of an image that holds the record. It is never loaded onto the GPU.
constexpr std::string_view kLinkRecordSection = ".fatlink.link";

// Its figures are its own, without those of its callees.
struct RecordedFunction {
  // Mangled. An empty name stands for the calls through pointers of one signature, and its callees
  // are the functions that they may reach.
  std::string name;
  bool isKernel = false;
  bool growsStack = false;  // It allocates on the stack at run time.
  uint64_t vectorRegisters = 0;
  uint64_t matrixRegisters = 0;
  uint64_t scalarRegisters = 0;
  uint64_t frameBytes = 0;
  uint64_t spillBytes = 0;  // The part of the frame that holds spilled registers.
  uint64_t codeBytes = 0;
  std::vector<uint32_t> callees;    // Indices into LinkRecord::functions.
  std::vector<uint32_t> variables;  // Indices into LinkRecord::variables.
};

// A variable in shared memory. Those that no kernel reaches together may overlap.
struct RecordedVariable {
  std::string name;  // Mangled. Empty for a block that the compiler laid out for one kernel.
  uint64_t address = 0;
  uint64_t size = 0;  // 0 for dynamic shared memory.
};

// Holds what some kernel can reach, and nothing else.
struct LinkRecord {
  std::vector<RecordedFunction> functions;
  std::vector<RecordedVariable> variables;
};

std::string encodeLinkRecord(const LinkRecord& record);

// Every index in the result is valid. Damaged bytes are an error that names `file`.
LinkRecord decodeLinkRecord(std::string_view bytes, const std::string& file);

}  // namespace fatlink
