// A HIP runtime that runs nothing, for machines without a GPU. A launch, or a copy to a variable,
// succeeds if its subject was registered with a fat binary that defines it.
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include "host.h"

namespace {

struct Wrapper {
  uint32_t magic, version;
  const char* bundle;
};

std::map<const void*, bool>& registered() {
  static std::map<const void*, bool> subjects;
  return subjects;
}

uint64_t takeNumber(const char*& cursor) {
  uint64_t number = 0;
  std::memcpy(&number, cursor, sizeof number);
  cursor += sizeof number;
  return number;
}

std::string_view lastImage(const char* bundle) {
  const char* cursor = bundle + std::strlen("__CLANG_OFFLOAD_BUNDLE__");
  std::string_view image;
  for (uint64_t count = takeNumber(cursor); count > 0; --count) {
    const uint64_t offset = takeNumber(cursor);
    image = {bundle + offset, takeNumber(cursor)};
    const uint64_t idSize = takeNumber(cursor);
    cursor += idSize;
  }
  return image;
}

// As in the real runtime, the first registration counts.
void add(const Wrapper* wrapper, const void* subject, const std::string& symbol) {
  const bool defined = lastImage(wrapper->bundle).find('\0' + symbol + '\0') != std::string::npos;
  registered().emplace(subject, wrapper->magic == 0x48495046 && defined);
}

}  // namespace

extern "C" {
const Wrapper* __hipRegisterFatBinary(const Wrapper* wrapper) { return wrapper; }
void __hipUnregisterFatBinary(const Wrapper*) {}
void __hipRegisterFunction(const Wrapper* wrapper, const void* stub, const char* name) {
  add(wrapper, stub, std::string(name) + ".kd");
}
void __hipRegisterVar(const Wrapper* wrapper, const void* shadow, const char* name) {
  add(wrapper, shadow, name);
}
void __hipRegisterManagedVar(const Wrapper*, void** pointer, void* initial) { *pointer = initial; }
void __hipRegisterSurface() {}
void __hipRegisterTexture() {}
void __hipPopCallConfiguration() {}

int hipMalloc(void**, unsigned long) { return 0; }
int hipMemcpy(void*, const void*, unsigned long, int) { return 0; }
int hipLaunchKernel(const void* kernel, dim3, dim3, void**, unsigned long, void*) {
  return !registered()[kernel];
}
int hipMemcpyToSymbol(const void* symbol, const void*, unsigned long, unsigned long, int) {
  return !registered()[symbol];
}
}
