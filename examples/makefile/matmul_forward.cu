// A linear layer: cuBLAS multiplies, then a kernel adds the bias and applies GELU.
#include <cublas_v2.h>

#include "check.h"
#include "layers.h"

constexpr int kBatch = 33;
constexpr int kInputs = 70;
constexpr int kOutputs = 300;

__global__ void add_bias_and_activate(float* out, const float* bias) {
  float* row = out + blockIdx.x * kOutputs;
  for (int o = threadIdx.x; o < kOutputs; o += kThreads) row[o] = gelu(row[o] + bias[o]);
}

void layer_on_gpu(float* out, const float* in, const float* weights, const float* bias) {
  const float one = 1;
  const float zero = 0;
  cublasHandle_t handle = nullptr;
  CHECK(cublasCreate(&handle));
  CHECK(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, kOutputs, kBatch, kInputs, &one, weights,
                    kInputs, in, kInputs, &zero, out, kOutputs));
  add_bias_and_activate<<<kBatch, kThreads>>>(out, bias);
  CHECK(cublasDestroy(handle));
}

void layer_on_cpu(float* out, const float* in, const float* weights, const float* bias) {
#pragma omp parallel for collapse(2)
  for (int b = 0; b < kBatch; ++b) {
    for (int o = 0; o < kOutputs; ++o) {
      double x = bias[o];
      for (int i = 0; i < kInputs; ++i) x += in[b * kInputs + i] * weights[o * kInputs + i];
      out[b * kOutputs + o] = x / (1 + exp(-1.702 * x));
    }
  }
}

int main() {
  static float in[kBatch * kInputs], weights[kOutputs * kInputs], bias[kOutputs];
  static float out[kBatch * kOutputs];
  fill(in);
  fill(weights);
  fill(bias);
  float* on_device = to_device(out);
  layer_on_gpu(on_device, to_device(in), to_device(weights), to_device(bias));
  layer_on_cpu(out, in, weights, bias);
  return compare("matmul_forward", on_device, out, 1e-4f);
}
