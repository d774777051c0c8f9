// Prints, for each tier, what its device function and its kernel give, or why they do not run.
#include <string>

#include "../../cases/gpu.h"
#include "demo.h"
#include "demo_device.h"

constexpr unsigned kWords = 60 * 256;  // More shared memory than CUDA grants unasked.

__global__ void dispatch(int id, int* out) { *out = demo_get_number(id)(); }

std::string result(demo_status status, const int* out) {
  if (status != demo_ok) return demo_status_text(status);
  int value = 0;
  CHECK(GPU(Memcpy)(&value, out, sizeof value, GPU(MemcpyDeviceToHost)));
  return std::to_string(value);
}

std::string call_function(demo_tier tier, int* out) {
  int id = 0;
  const demo_status status = demo_find_number(tier, &id);
  if (status == demo_ok) dispatch<<<1, 1>>>(id, out);
  return result(status, out);
}

std::string launch_kernel(demo_tier tier, int* out) {
  demo_store_fn store = nullptr;
  const demo_status status = demo_find_store(tier, &store);
  return result(store ? store(out, kWords, nullptr) : status, out);
}

std::string launch_first_in_a_graph(int* out) {
  GPU(Stream_t) stream = nullptr;
  GPU(Graph_t) graph = nullptr;
  GPU(GraphExec_t) executable = nullptr;
  CHECK(GPU(StreamCreate)(&stream));
  CHECK(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal)));
  const demo_status status = demo_store_future(out, kWords, stream);
  CHECK(GPU(StreamEndCapture)(stream, &graph));
  CHECK(GPU(GraphInstantiateWithFlags)(&executable, graph, 0));
  CHECK(GPU(GraphLaunch)(executable, stream));
  return result(status, out);
}

int main(int argc, char**) {
  int* out = nullptr;
  CHECK(GPU(Malloc)(&out, sizeof *out));
  if (argc > 1) return std::puts(launch_first_in_a_graph(out).c_str()) < 0;
  for (int number = 0; number < DEMO_TIER_COUNT; ++number) {
    const auto tier = static_cast<demo_tier>(number);
    std::printf("%s: %s, %s\n", demo_name_of_tier(tier), call_function(tier, out).c_str(),
                launch_kernel(tier, out).c_str());
  }
  CHECK(GPU(GetLastError)());
}
