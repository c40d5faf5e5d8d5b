#include "scale.h"

#ifndef BLOCK_SIZE
#define BLOCK_SIZE 32
#endif

__global__ void scale(float *values, int count, float factor) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= factor;
}

int block_size() { return BLOCK_SIZE; }

int scale_on_gpu(float *values, int count, float factor) {
  const size_t bytes = count * sizeof(float);
  float *on_device;
  if (cudaMalloc(&on_device, bytes) != cudaSuccess) return 0;
  cudaMemcpy(on_device, values, bytes, cudaMemcpyHostToDevice);
  scale<<<(count + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE>>>(on_device, count, factor);
  const bool ran = cudaGetLastError() == cudaSuccess &&
                   cudaMemcpy(values, on_device, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
  cudaFree(on_device);
  return ran;
}
