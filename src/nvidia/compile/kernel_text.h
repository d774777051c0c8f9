// Tells from a source's text that an edit has most likely changed a kernel. It is only a guess, by
// which a compile saves itself the look at its IR.
#pragma once

#include "support/text.h"

namespace fatlink::nvidia {

// A digest, and then the names that it starts from: those of the functions in the PTX.
Strings kernelTextOf(std::string_view preprocessed, std::string_view ptx);

bool hasKernelText(std::string_view preprocessed, const Strings& kernelText);

}  // namespace fatlink::nvidia
