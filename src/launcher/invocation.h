// A compiler's command line, as the launcher understands it.
#pragma once

#include <string>
#include <vector>

#include "vendor/vendor.h"

namespace fatlink {

struct Invocation {
  std::string compiler;  // As the command line names it.
  // The vendor whose flags these are. GCC and other host compilers spell theirs as clang does.
  const Vendor* vendor = nullptr;
  Strings arguments;               // As they were written.
  Flags flags;                     // With those in response files.
  std::vector<size_t> gpuSources;  // Indices into `flags`.

  bool links() const {
    return !flags.has(Role::Compile) && !flags.has(Role::RelocatableCompile) &&
           !flags.has(Role::DeviceCompile);
  }
};

// Throws if the command line cannot be read.
Invocation parseInvocation(const Strings& argv);

// The command line with only one of its GPU sources, and without what only its link reads.
Flags flagsToCompile(const Invocation& call, size_t source);

// The file that a compile of that source writes.
std::string objectOf(const Invocation& call, size_t source);

// The same as parseInvocation(), but also throws a refusal if the command is one for the
// compiler alone.
Invocation readInvocation(const Strings& argv);

Session launcherSession(const Vendor& vendor, const std::string& compiler, const Flags& flags,
                        std::shared_ptr<ActionCache> cache);

}  // namespace fatlink
