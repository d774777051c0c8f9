// Each .cu file here tests one feature of the language across two translation units: the tests
// compile it once with CALLEES defined and once without. `program NAME` runs the check of that
// name.
#pragma once

#include "../../cases/gpu.h"

#define NOINLINE __attribute__((noinline))

constexpr unsigned kThreads = 64;

// Launches kernel(out, arguments...) as one block, and compares out[i] with want(i).
template <class Want, class Kernel, class... Arguments>
void expect_kernel(Want want, Kernel kernel, Arguments... arguments) {
  const auto launch = [&](unsigned* out) { kernel<<<1, kThreads>>>(out, arguments...); };
  expect("kernel", kThreads, launch, want);
}
