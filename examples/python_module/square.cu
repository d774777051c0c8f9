#include "gpu.h"

__device__ float activate(float x) { return x * x; }
