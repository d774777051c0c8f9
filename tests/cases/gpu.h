// The few runtime calls the cases need, spelled once for HIP and CUDA.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <vector>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

#define CHECK(call)                                                     \
  do {                                                                  \
    if (auto status = (call); status != GPU(Success)) {                 \
      std::printf("FAIL %s: %s\n", #call, GPU(GetErrorString)(status)); \
      std::exit(1);                                                     \
    }                                                                   \
  } while (0)

// Runs launch(out) on a poisoned buffer and compares out[i] with want(i).
template <class Launch, class Want>
void expect(const char* name, unsigned count, Launch launch, Want want) {
  std::vector<unsigned> got(count, 0xdeadbeef);
  const size_t bytes = count * sizeof(unsigned);
  unsigned* out;
  CHECK(GPU(Malloc)(&out, bytes));
  CHECK(GPU(Memcpy)(out, got.data(), bytes, GPU(MemcpyHostToDevice)));
  launch(out);
  CHECK(GPU(GetLastError)());
  CHECK(GPU(Memcpy)(got.data(), out, bytes, GPU(MemcpyDeviceToHost)));
  for (unsigned i = 0; i < count; ++i) {
    if (got[i] != want(i)) {
      std::printf("FAIL %s[%u]: got %u, want %u\n", name, i, got[i], want(i));
      std::exit(1);
    }
  }
  std::printf("ok %s\n", name);
}
