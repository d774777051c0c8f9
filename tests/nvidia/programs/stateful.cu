// A third party's device library, whose host code sets its device state, as NVSHMEM's does.
__constant__ unsigned factor;
__device__ unsigned twice(unsigned x) { return factor * x; }

void initialise() {
  const unsigned two = 2;
  cudaMemcpyToSymbol(factor, &two, sizeof two);
}
