// The softmax of each row of a matrix.
#include "check.h"
#include "layers.h"

constexpr int kRows = 64;
constexpr int kColumns = 1001;

__global__ void softmax(float* matrix) {
  float* row = matrix + blockIdx.x * kColumns;
  float largest = -INFINITY;
  for (int i = threadIdx.x; i < kColumns; i += kThreads) largest = fmaxf(largest, row[i]);
  largest = block_max(largest);
  float sum = 0;
  for (int i = threadIdx.x; i < kColumns; i += kThreads) sum += row[i] = expf(row[i] - largest);
  sum = block_sum(sum);
  for (int i = threadIdx.x; i < kColumns; i += kThreads) row[i] /= sum;
}

void softmax_on_cpu(float* matrix) {
#pragma omp parallel for
  for (int r = 0; r < kRows; ++r) {
    float* row = matrix + r * kColumns;
    double sum = 0;
    for (int i = 0; i < kColumns; ++i) sum += row[i] = expf(row[i]);
    for (int i = 0; i < kColumns; ++i) row[i] /= sum;
  }
}

int main() {
  static float matrix[kRows * kColumns];
  fill(matrix);
  float* on_device = to_device(matrix);
  softmax<<<kRows, kThreads>>>(on_device);
  softmax_on_cpu(matrix);
  return compare("softmax_forward", on_device, matrix, 1e-7f);
}
