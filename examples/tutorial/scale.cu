#include "factor.h"

__global__ void scale(int *value) { *value *= kFactor; }

int scaled(int value, bool &on_gpu) {
  int *shared;
  on_gpu = cudaMallocManaged(&shared, sizeof *shared) == cudaSuccess;
  if (!on_gpu) return value * kFactor;
  *shared = value;
  scale<<<1, 1>>>(shared);
  cudaDeviceSynchronize();
  value = *shared;
  cudaFree(shared);
  return value;
}
