#include <hip/hip_runtime.h>

#ifdef ONE_FILE
#include "value.hip"
#endif

__host__ __device__ int value();

__global__ void fill_kernel(int *target) { *target = value(); }

int fill(int *on_device) {
  if (on_device) fill_kernel<<<1, 1>>>(on_device);
  return value();
}
