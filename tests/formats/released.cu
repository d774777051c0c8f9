// The source of the objects beside it. It has one of each thing that an object describes.
#include "../trust/portable.h"

__device__ int supplied(int x);

__device__ __attribute__((noinline)) int tiled(int x) {
  static __shared__ volatile int tile[100];
  volatile int frame[50];
  tile[x] = frame[x] = x;
  return supplied(tile[frame[1]]);
}

__device__ int (*table[])(int) = {tiled};

extern "C" __global__ void released(int* data) { *data = table[data[1]](*data); }
