// The outline of a PTX module, as cicc writes it and as fatbinary stores it.
#pragma once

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

}  // namespace fatlink::nvidia
