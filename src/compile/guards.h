// Deciding, with the real preprocessor, whether a source is built for an architecture.
#pragma once

#include <string>
#include <string_view>

#include "compile/compile.h"

namespace fatlink {

// What `compile` writes in place of an object that a guard excludes, and `link` skips.
constexpr std::string_view kExcludedObject = "; fatlink: excluded by its guard\n";

struct Verdict {
  bool holds = false;
  Strings dependencies;
};

// Judges `guard` with the request's architecture and flags, after the vendor's runtime header.
//
// `manifest` may be empty. If it is not, errors name its lines, and all of its guards are
// judged in one run that the library's other compiles share.
Verdict judgeGuard(const Splitter& splitter, const Session& session, const CompileRequest& request,
                   std::string_view runtimeHeader, const std::string& guard,
                   const std::string& manifest);

}  // namespace fatlink
