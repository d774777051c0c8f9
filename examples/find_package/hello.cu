#include <cstdio>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

__device__ int answer();

__global__ void ask(int* result) { *result = answer(); }

int hello() {
  int* onDevice = nullptr;
  int result = 0;
  if (GPU(Malloc)(&onDevice, sizeof result) != GPU(Success)) return std::puts("no GPU") < 0;
  ask<<<1, 1>>>(onDevice);
  if (GPU(Memcpy)(&result, onDevice, sizeof result, GPU(MemcpyDeviceToHost)) != GPU(Success))
    return 1;
  std::printf("the GPU says %d\n", result);
  return GPU(Free)(onDevice) != GPU(Success);
}
