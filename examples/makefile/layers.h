// Device functions that the programs share. They are compiled apart, in layers.cu.
#pragma once

constexpr int kThreads = 256;

// Every thread of a block of kThreads must call these, and gets the result.
__device__ float block_max(float value);
__device__ float block_sum(float value);

__device__ float gelu(float x);
