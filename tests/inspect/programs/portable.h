// Lets the programs here build for NVIDIA, and for AMD with -nogpuinc, which is quicker.
#pragma once

#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define MAX_REGISTERS(count) __attribute__((amdgpu_num_vgpr(count / 2)))
#else
#define THREAD threadIdx.x
#define MAX_REGISTERS(count) __maxnreg__(count)
#endif

#define CALLEE __device__ __attribute__((noinline))

// Keeps that many values in registers at once.
template <int Count>
__device__ inline __attribute__((always_inline)) void hold(volatile int* data) {
  int values[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) values[i] = data[THREAD];
#pragma unroll
  for (int i = Count - 1; i >= 0; --i) data[THREAD] = values[i];
}
