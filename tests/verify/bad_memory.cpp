// Preloaded into a compile, it changes one number in each ELF file that a tool writes, as faulty
// memory might.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include <string>

static std::string spoiled(const void* bytes, size_t size) {
  std::string copy(static_cast<const char*>(bytes), size);
  if (const size_t at = copy.find("\x68\x24\x57\x13"); at != std::string::npos) ++copy[at];
  return copy;
}

extern "C" ssize_t write(int file, const void* bytes, size_t size) {
  const auto next = reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"));
  return next(file, spoiled(bytes, size).data(), size);
}

extern "C" size_t fwrite(const void* bytes, size_t size, size_t count, FILE* file) {
  const auto next = reinterpret_cast<decltype(&fwrite)>(dlsym(RTLD_NEXT, "fwrite"));
  return next(spoiled(bytes, size * count).data(), size, count, file);
}
