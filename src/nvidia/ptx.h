// The outline of a PTX module, as cicc writes it and as fatbinary stores it.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>
#include <string_view>
#include <vector>

namespace fatlink::nvidia {

// Starts the line by which line information names a file.
constexpr std::string_view kFileDirective = "\t.file\t";

struct PtxFunction {
  std::string_view symbol;
  std::string_view text;
  bool isKernel = false;
};

struct PtxModule {
  std::vector<PtxFunction> functions;  // Those that it defines.
  std::string declarations;            // All else, up to the debug information.
  bool isWhole = false;                // False if it is empty, or ends inside a statement.
};

// The views point into `text`.
PtxModule readPtx(std::string_view text);

// Whether it takes no function's address, and calls no other module's but printf and assert.
bool hasOnlyDirectCalls(const PtxModule& ptx);

// cicc names some after their physical line in its input.
inline bool namesLocalVariable(std::string_view ptx) {
  return llvm::StringRef(ptx).contains("__cuda_local_var_");
}

}  // namespace fatlink::nvidia
