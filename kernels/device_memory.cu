#include <stdexcept>

#include "device/platform.h"
#include "device_memory.h"

namespace coll {
namespace {

void check(COLL_GPU(Error_t) error) {
  if (error != COLL_GPU(Success)) throw std::runtime_error(COLL_GPU(GetErrorString)(error));
}

}  // namespace

bool has_gpu() {
  int count = 0;
  return COLL_GPU(GetDeviceCount)(&count) == COLL_GPU(Success) && count > 0;
}

void synchronize() {
  check(COLL_GPU(GetLastError)());
  check(COLL_GPU(DeviceSynchronize)());
}

DeviceMemory::DeviceMemory(size_t bytes) { check(COLL_GPU(Malloc)(&data_, bytes)); }

DeviceMemory::~DeviceMemory() { (void)COLL_GPU(Free)(data_); }

void DeviceMemory::upload(const void* host, size_t bytes) {
  check(COLL_GPU(Memcpy)(data_, host, bytes, COLL_GPU(MemcpyHostToDevice)));
}

void DeviceMemory::download(void* host, size_t bytes) const {
  check(COLL_GPU(Memcpy)(host, data_, bytes, COLL_GPU(MemcpyDeviceToHost)));
}

}  // namespace coll
