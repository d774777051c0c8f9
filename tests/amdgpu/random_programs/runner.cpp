// runner ELF CPU_LIBRARY KERNEL...: runs each kernel of a generated program on the GPU and on the
// CPU, and exits 0 if all results are equal.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

extern "C" {
unsigned cpu_thread;
}

namespace {

constexpr unsigned kThreads = 128;
constexpr unsigned kBytes = kThreads * sizeof(unsigned);
constexpr unsigned kFuel = 5;
constexpr unsigned kRecursionStack = 16 * 1024;
using Results = std::vector<unsigned>;

void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::printf("FAIL %s\n", hipGetErrorString(status));
  std::exit(1);
}

Results runOnGpu(hipModule_t module, const char* name) {
  hipFunction_t kernel;
  check(hipModuleGetFunction(&kernel, module, name));
  Results results(kThreads, 0xdeadbeef);
  void* out;
  check(hipMalloc(&out, kBytes));
  check(hipMemcpy(out, results.data(), kBytes, hipMemcpyHostToDevice));
  unsigned fuel = kFuel;
  void* arguments[] = {&out, &fuel};
  check(
      hipModuleLaunchKernel(kernel, 1, 1, 1, kThreads, 1, 1, kBytes, nullptr, arguments, nullptr));
  check(hipMemcpy(results.data(), out, kBytes, hipMemcpyDeviceToHost));
  return results;
}

Results runOnCpu(void* library, const char* name) {
  const auto kernel = reinterpret_cast<void (*)(unsigned*, unsigned)>(dlsym(library, name));
  Results results(kThreads);
  for (cpu_thread = 0; cpu_thread < kThreads; ++cpu_thread) kernel(results.data(), kFuel);
  return results;
}

}  // namespace

int main(int argc, char** argv) {
  void* library = dlopen(argv[2], RTLD_NOW);
  if (!library) return std::printf("FAIL %s\n", dlerror()), 1;
  hipModule_t module;
  check(hipDeviceSetLimit(hipLimitStackSize, kRecursionStack));
  check(hipModuleLoad(&module, argv[1]));
  int status = 0;
  for (int i = 3; i < argc; ++i) {
    const bool equal = runOnGpu(module, argv[i]) == runOnCpu(library, argv[i]);
    std::printf("%s %s\n", equal ? "ok" : "FAIL", argv[i]);
    status |= !equal;
  }
  return status;
}
