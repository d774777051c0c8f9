#include "gpu.h"
#include "third_party/activations.h"

__device__ float residual(float x) { return x + activations_relu(x); }
