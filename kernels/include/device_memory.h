// Device memory for programs that are compiled without a GPU vendor's headers. Failures throw
// std::runtime_error with the runtime's message.
#pragma once

#include <cstddef>

namespace coll {

bool has_gpu();

// Waits for all queued work.
void synchronize();

// Aligned to at least 256 bytes.
class DeviceMemory {
 public:
  explicit DeviceMemory(size_t bytes);
  ~DeviceMemory();
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  void upload(const void* host, size_t bytes);
  void download(void* host, size_t bytes) const;
  void* data() const { return data_; }

 private:
  void* data_ = nullptr;
};

}  // namespace coll
