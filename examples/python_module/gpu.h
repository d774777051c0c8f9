#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#define DEVICE_TYPE kDLROCM
#else
#define GPU(name) cuda##name
#define DEVICE_TYPE kDLCUDA
#endif

// Each module defines its own.
__device__ float activate(float x);
