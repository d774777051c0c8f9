// Lets a source build for both vendors.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
