// Each function is the greediest for one resource.
#include "portable.h"

#ifndef VALUES
#define VALUES 100
#endif

CALLEE void heavy(int* data) { hold<VALUES>(data); }
CALLEE void fairly_heavy(int* data) { hold<44>(data); }

CALLEE void tiled(int* data) {
  static __shared__ volatile int tile[500];
  tile[THREAD] = data[0];
  data[1] = tile[data[2]];
}

CALLEE void deep(int* data) {
  volatile int frame[200];
  frame[data[0]] = 1;
  tiled(data);
  data[1] = frame[data[2]];
}

CALLEE int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) * fibonacci(n - 2) + 1; }

__device__ void (*table[])(int*) = {heavy, tiled};
