// Runs a subject on odd sizes and misaligned pointers, and compares with the CPU.
#pragma once

#include "subjects.h"

namespace check {

// Throws std::runtime_error, naming the case and the element, at the first wrong result or write
// outside the output. `small` keeps to a few short cases, for emulators and sanitizers.
void check_subject(const Subject& subject, bool small);

}  // namespace check
