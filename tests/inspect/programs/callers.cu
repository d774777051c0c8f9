#include "portable.h"

__device__ void heavy(int* data);
__device__ void fairly_heavy(int* data);
__device__ void deep(int* data);
__device__ int fibonacci(int n);
extern __device__ void (*table[2])(int*);
extern __shared__ int sized_by_launch[];

CALLEE void middle(int* data) {
  heavy(data);
  fairly_heavy(data);
  deep(data);
  data[3] = 1;
}

__global__ void __launch_bounds__(256) dispatch(int* data) {
  static __shared__ volatile int own[33];
  own[THREAD] = sized_by_launch[data[0]];
  middle(data);
  data[1] = own[data[2]];
}

__global__ void __launch_bounds__(256) indirect(int* data) { table[data[0]](data); }
__global__ void __launch_bounds__(256) recursive(int* data) { data[0] = fibonacci(data[1]); }
static __global__ __attribute__((used)) void __launch_bounds__(256) light(int* data) { *data = 1; }

#ifdef EXTRA
__global__ void __launch_bounds__(256) extra(int* data) { *data = 2; }
#endif
