// What is known of the flags of clang -cc1, as its driver spells them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/pure_jobs.h"
#include "support/text.h"

namespace fatlink::amdgpu {

enum class Cc1Scope : uint8_t {
  Source,    // Only the front end reads it, and it differs from source to source.
  FrontEnd,  // Only the front end reads it.
  BackEnd,   // Any other. core/pure_jobs.h says whether a result can be stored under it.
};

struct Cc1Flag {
  Strings argv;  // The flag, and its value if it is known to have one.
  Cc1Scope scope = Cc1Scope::BackEnd;

  // Whether it puts the user's code before the source, or keeps a record of what is parsed.
  bool refusesPrecompiledHeader() const;
};

// What stands between the program and its input, which comes last.
std::vector<Cc1Flag> cc1FlagsOf(const Strings& command);

// If a host half takes in device code by the argument at this place: what precedes the path in it.
std::optional<std::string> prefixOfDeviceCode(const Strings& command, size_t place);

// HIP's flags, and the options that tune the optimiser or the code generator.
const PureFlags& pureHipFlags();

// Whether the checksums of sources stand in an object of this command as plain bytes.
bool showsChecksums(const Strings& command);

}  // namespace fatlink::amdgpu
