// Kernels that call nothing in another file, for the vendors' own compilers.
#include "portable.h"

__global__ void light(int* data) { *data = 1; }
__global__ void __launch_bounds__(256) heavy(int* data) { hold<100>(data); }
__global__ void MAX_REGISTERS(32) spilling(int* data) { hold<60>(data); }

template <class A, class B>
__global__ void tiled(int* data) {
  static __shared__ volatile int tile[5000];
  volatile int frame[100];
  frame[data[0]] = tile[data[1]] = 1;
  data[2] = frame[data[3]] + tile[data[4]];
}
template __global__ void tiled<int, float>(int*);
