// Runs the toolkit's occupancy calculator. Each line of input describes a processor and a launch.
#include <cuda_occupancy.h>

#include <iostream>

int main() {
  cudaOccDeviceProp device;
  device.maxThreadsPerBlock = 1024;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.sharedMemPerBlock = 48 << 10;
  device.numSms = 1;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  int threads = 0;
  while (std::cin >> device.computeMajor >> device.computeMinor >>
         device.maxThreadsPerMultiprocessor >> device.sharedMemPerMultiprocessor >>
         kernel.numRegs >> kernel.sharedSizeBytes >> kernel.numBlockBarriers >> threads) {
    device.reservedSharedMemPerBlock = device.computeMajor >= 8 ? 1024 : 0;
    device.sharedMemPerBlockOptin =
        device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
    const cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, 0))
      return 1;
    std::cout << result.activeBlocksPerMultiprocessor << "\n";
  }
}
