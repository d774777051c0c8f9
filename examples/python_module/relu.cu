#include "gpu.h"

__device__ float activate(float x) { return x > 0 ? x : 0; }
