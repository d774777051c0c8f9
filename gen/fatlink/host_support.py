"""The part of the tables' source that is the same for every spec."""

HOST_SUPPORT = """
#include <algorithm>
#include <initializer_list>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#ifdef __HIP__
#define FATLINK_GPU(name) hip##name
#else
#define FATLINK_GPU(name) cuda##name
#endif

namespace ${lib}_detail {
namespace {

using Error = FATLINK_GPU(Error_t);
using Stream = FATLINK_GPU(Stream_t);
constexpr Error success = FATLINK_GPU(Success);

// Says whether the library holds no code at all for the current GPU.
bool lacks_image(Error error) {
#ifdef __HIP__
  return error == hipErrorNoBinaryForGpu || error == hipErrorInvalidKernelFile;
#else
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorSymbolNotFound ||
      error == cudaErrorInvalidSymbol;
#endif
}

// Uses a stream of its own, so that it neither waits for running kernels nor breaks a capture.
Error copy_symbol(const void* symbol, std::vector<unsigned char>& bytes) {
  auto mode = FATLINK_GPU(StreamCaptureModeRelaxed);
  (void)FATLINK_GPU(ThreadExchangeStreamCaptureMode)(&mode);
  Stream stream = nullptr;
  Error error = FATLINK_GPU(StreamCreateWithFlags)(&stream, FATLINK_GPU(StreamNonBlocking));
  if (error == success) {
    error = FATLINK_GPU(MemcpyFromSymbolAsync)(bytes.data(), symbol, bytes.size(), 0,
        FATLINK_GPU(MemcpyDeviceToHost), stream);
    if (error == success) error = FATLINK_GPU(StreamSynchronize)(stream);
    (void)FATLINK_GPU(StreamDestroy)(stream);
  }
  (void)FATLINK_GPU(ThreadExchangeStreamCaptureMode)(&mode);
  return error;
}

// What is built of one specialisation, and the id of its fallback, or -1.
struct Slot {
  ${lib}_status (*probe)();
  int fallback;
};

// Each of the sorted rows holds a valid combination, then the id that serves it, or -1. Sets
// `asked` to that id and `present` to the first in its chain of fallbacks that this GPU has.
template <size_t Count, size_t Width>
${lib}_status look_up(const int (&rows)[Count][Width], const Slot* slots,
    std::initializer_list<int> key, int& asked, int& present) {
  const auto row = std::partition_point(rows, rows + Count, [&](const int* other) {
    return std::lexicographical_compare(other, other + Width - 1, key.begin(), key.end());
  });
  if (row == rows + Count || !std::equal(key.begin(), key.end(), *row)) return ${lib}_invalid;
  asked = (*row)[Width - 1];
  for (present = asked; present >= 0; present = slots[present].fallback) {
    const ${lib}_status status = slots[present].probe();
    if (status != ${lib}_not_built) return status;
  }
  return ${lib}_not_built;
}

}  // namespace

${lib}_status read_flag(const void* symbol, size_t size, size_t index) {
  static std::mutex mutex;
  static std::map<std::pair<int, const void*>, std::vector<unsigned char>> known;
  int device = 0;
  if (FATLINK_GPU(GetDevice)(&device) != success) return ${lib}_gpu_error;
  const std::lock_guard<std::mutex> lock(mutex);
  auto& flags = known[{device, symbol}];
  if (flags.empty()) {
    std::vector<unsigned char> bytes(size);
    const Error error = copy_symbol(symbol, bytes);
    if (error != success && !lacks_image(error)) return ${lib}_gpu_error;
    if (error != success) (void)FATLINK_GPU(GetLastError)();
    flags = std::move(bytes);
  }
  return flags[index] ? ${lib}_ok : ${lib}_not_built;
}

${lib}_status launch(const void* kernel, dim3 grid, dim3 block, void** arguments,
    size_t shared_bytes, void* stream) {
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return ${lib}_ok;
#ifndef __HIP__
  // CUDA grants a kernel more than 48 KiB of shared memory only on request.
  if (shared_bytes > 48 * 1024 &&
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
          static_cast<int>(shared_bytes)) != success)
    return ${lib}_gpu_error;
#endif
  const Error error = FATLINK_GPU(LaunchKernel)(kernel, grid, block, arguments, shared_bytes,
      static_cast<Stream>(stream));
  return error == success ? ${lib}_ok : ${lib}_gpu_error;
}

}  // namespace ${lib}_detail

const char* ${lib}_status_text(${lib}_status status) {
  switch (status) {
    case ${lib}_ok: return "ok";
    case ${lib}_not_built: return "not built";
    case ${lib}_invalid: return "invalid combination";
    case ${lib}_gpu_error: return "GPU runtime error";
  }
  return "unknown status";
}
"""
