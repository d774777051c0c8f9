// All that a module's kernel library exports. MODULE is the module's name.
#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>

#pragma GCC visibility push(default)
namespace MODULE {

// The kind of GPU that the library was built for.
extern const DLDeviceType kDeviceType;

// Queues the activation of `count` values on the device's default stream. Returns null, or the
// runtime's message.
const char* apply(int device, float* values, size_t count);

}  // namespace MODULE
#pragma GCC visibility pop
