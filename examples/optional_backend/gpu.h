// What differs between the two builds of the GPU sources.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#define BACKEND_NAME "rocm"
#else
#define GPU(name) cuda##name
#define BACKEND_NAME "cuda"
#endif

__device__ float residual(float x);
