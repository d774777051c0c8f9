// What is known about the device code of one file, in terms that fit both vendors.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace fatlink {

constexpr unsigned kRegisterBytes = 4;

// Registers, spills and stack are per thread, shared memory is per block, sizes are in bytes.
struct Usage {
  uint64_t registers = 0;
  uint64_t agprs = 0;
  uint64_t scalarRegisters = 0;
  uint64_t spills = 0;
  uint64_t scalarSpills = 0;
  uint64_t stack = 0;
  uint64_t sharedMemory = 0;
  uint64_t codeSize = 0;
};

// One member of Usage, under the names that people see.
struct Figure {
  uint64_t Usage::* member;
  std::string_view key;      // In JSON, and in options with - for _.
  std::string_view label;    // In sentences.
  std::string_view heading;  // Above a column.
  bool everyVendorHasIt;
};

inline constexpr std::array<Figure, 8> kFigures{{
    {&Usage::registers, "registers", "registers", "REGS", true},
    {&Usage::agprs, "accumulation_registers", "AGPRs", "AGPR", false},
    {&Usage::scalarRegisters, "scalar_registers", "scalar registers", "SGPR", false},
    {&Usage::spills, "spills", "spills", "SPILL", true},
    {&Usage::scalarSpills, "scalar_spills", "scalar spills", "SSPILL", false},
    {&Usage::stack, "stack", "stack", "STACK", true},
    {&Usage::sharedMemory, "shared_memory", "shared memory", "SHARED", true},
    {&Usage::codeSize, "code_size", "code size", "CODE", true},
}};

// Null if there is none. Takes - for _.
const Figure* findFigure(std::string key);

// How a kernel is taken to be launched.
struct Launch {
  std::optional<unsigned> blockSize;  // Without one, the vendor chooses for each kernel.
  unsigned dynamicSharedMemory = 0;
};

struct Occupancy {
  std::string_view unit;  // "waves per SIMD"
  unsigned waves = 0;
  unsigned maxWaves = 0;
  unsigned blockSize = 0;
  unsigned blocks = 0;  // Resident on one compute unit or multiprocessor.
  Strings limitedBy;    // Keys of figures, "block_size" or "barriers". Empty at the maximum.

  double percent() const { return 100.0 * waves / maxWaves; }
};

struct SharedVariable {
  std::string name;
  std::optional<uint64_t> address;
  uint64_t size = 0;
  bool dynamic = false;  // Sized by the launch.
};

// A node of the call graph: a device function, or the body of a kernel. In a link and its record,
// one without a symbol stands for the calls through pointers of one signature.
struct Function {
  std::string symbol;
  std::string name;
  Usage own;  // Without its callees. The stack is its frame.
  bool isKernel = false;
  bool allocatesStack = false;      // By an amount that is known only at run time.
  std::vector<uint32_t> callees;    // With every possible target of its indirect calls.
  std::vector<uint32_t> variables;  // Indices into Image::variables.
};

struct Kernel {
  std::string symbol;
  std::string name;  // Demangled, and free of whatever changes from one build to the next.
  Usage usage;       // With all that it can call; but the code size is its own.
  bool unboundedStack = false;
  std::optional<Occupancy> occupancy;  // Missing if the processor is unknown.
  std::optional<uint32_t> function;    // Index into Image::functions, if there is a call graph.
};

// A variable of the user's in global or constant memory, whose symbol means the same variable in
// any image. A static one has its file's id in its symbol.
struct DeviceVariable {
  std::string symbol;
  std::string name;
  bool isWeak =
      false;  // An inline variable or a template's, which every file that uses it defines.
  bool looksWritable = false;  // As far as the image tells.
};

enum class ImageKind : uint8_t {
  Linked,
  Object,        // Its figures leave out what it calls in other files.
  Intermediate,  // Bitcode, PTX and the like, which have no figures yet.
};

struct Image {
  std::string_view vendor;
  std::string arch;
  std::string origin;  // The file, or the archive member.
  ImageKind kind = ImageKind::Linked;
  uint64_t size = 0;
  bool hasEveryFigure = false;  // Else only those that every vendor has.
  std::vector<Kernel> kernels;
  std::vector<Function> functions;
  std::vector<SharedVariable> variables;
  std::vector<DeviceVariable> globals;
};

}  // namespace fatlink
