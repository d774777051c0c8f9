// Runs every back end that the runtime was built with.
#include <cstdio>

#include "runtime.h"

int main() {
  bool failed = false;
  for (auto* backend = runtime::Backend::first(); backend; backend = backend->next) {
    float values[] = {-2, 0.5, 3};
    const runtime::Status status = backend->residual(values, 3);
    failed |= status == runtime::Status::kFailed;
    if (status == runtime::Status::kOk)
      std::printf("%s: %g %g %g\n", backend->name, values[0], values[1], values[2]);
    else
      std::printf("%s: %s\n", backend->name,
                  status == runtime::Status::kNoDevice ? "no device" : "failed");
  }
  return failed ? 1 : 0;
}
