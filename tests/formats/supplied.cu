// What released.cu calls. It is compiled anew in each test.
#include "../trust/portable.h"

__device__ int supplied(int x) {
  static __shared__ volatile int more[28];
  more[x] = x;
  return more[0];
}
