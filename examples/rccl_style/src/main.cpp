#include <cstdio>

bool reverse_on_gpu(float* values, unsigned count);

int main() {
  float values[] = {1, 2, 3};
  if (!reverse_on_gpu(values, 3)) return 1;
  std::printf("%g %g %g\n", values[0], values[1], values[2]);
}
