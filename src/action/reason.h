// Why a command, or a part of one, goes without the cache. The log prints a reason's name, the
// statistics count by it, and docs/rebuilds.md says what to do about each.
#pragma once

#include <array>
#include <cstdint>

#include "support/error.h"

namespace fatlink {

enum class Reason : uint8_t {
  Disabled,
  ReadOnly,
  Recompile,
  CacheUnwritable,
  Nested,
  OtherLauncher,
  BuildProbe,
  NoGpuSource,
  OtherAction,
  UnknownFlag,
  SideFile,
  UnusualCommand,
  Wrapper,
  UnusualSteps,
  NoLlvmHeaders,
  ReadsFiles,
  IdInCode,
  BackEndWarning,
  CompilerRefuses,
  ToolFailed,
  NothingToLink,
  CompilerLinks,
  Error,
};

// In the order of the enumeration.
constexpr std::array<std::string_view, static_cast<size_t>(Reason::Error) + 1> kReasonNames{
    "disabled",         "read_only",     "recompile",
    "cache_unwritable", "nested",        "other_launcher",
    "build_probe",      "no_gpu_source", "other_action",
    "unknown_flag",     "side_file",     "unusual_command",
    "wrapper",          "unusual_steps", "no_llvm_headers",
    "reads_files",      "id_in_code",    "back_end_warning",
    "compiler_refuses", "tool_failed",   "nothing_to_link",
    "compiler_links",   "error"};

// Thrown where the compiler is to get the whole command, and noted where only a step goes without
// the cache. Its message completes "since ...".
struct Refusal : Error {
  template <class... Args>
  Refusal(Reason why, fmt::format_string<Args...> pattern, Args&&... args)
      : Error(fatlink::format(pattern, std::forward<Args>(args)...)), reason(why) {}

  // Any other error, such as a full disk, is a way out too.
  static Refusal of(const Error& error) {
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return refusal != nullptr ? *refusal : Refusal(Reason::Error, "{}", error.what());
  }

  std::string name() const { return std::string(kReasonNames.at(static_cast<size_t>(reason))); }

  Reason reason;
};

}  // namespace fatlink
